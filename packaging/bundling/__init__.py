"""What `build.py` and `beholder.spec` are made of."""

__all__: list[str] = []
