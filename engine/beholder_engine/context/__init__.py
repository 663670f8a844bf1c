"""Keys, reuse, caches and the decode loop. Nothing here knows a backend or a family by name."""

__all__: list[str] = []
