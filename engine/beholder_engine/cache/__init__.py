"""Caches keyed by content: vision features and KV blocks, in memory and on disk."""

__all__: list[str] = []
