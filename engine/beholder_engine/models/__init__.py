"""The catalogue, downloading, installing, and which model is active."""

__all__: list[str] = []
