"""The Find page: a description in, and a grid of thumbnails out."""
