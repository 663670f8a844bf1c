"""Beholder's window and command line. Programs should use `beholder_engine`; nothing in this package is public."""

__all__: list[str] = []
