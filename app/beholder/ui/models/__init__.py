"""Installing and switching models."""
