"""What every front end shares: settings, guides, the request builder and the engine's worker thread."""
