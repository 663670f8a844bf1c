"""A folder at once."""
