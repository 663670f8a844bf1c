"""Pages to structured blocks and Markdown, and scans to searchable PDF."""
