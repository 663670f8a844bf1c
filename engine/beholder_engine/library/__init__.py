"""The model library: the catalogue, downloading, building, loading, and which model is active."""

__all__: list[str] = []
