"""Each backend lowers an architecture to one runtime, and runs it."""

__all__: list[str] = []
