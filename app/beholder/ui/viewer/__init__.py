"""The one viewer of pictures, pages, clips and text, for conversations, folder runs, Convert and Find."""
