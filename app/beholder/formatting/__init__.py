"""Values, Markdown, tables and pictures, prepared for people to read."""
