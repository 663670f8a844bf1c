"""Holds answers to what is printed: retrieval, exact spelling, sources, and fields chosen from the page."""

__all__: list[str] = []
