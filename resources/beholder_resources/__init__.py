"""Data that ships with Beholder: the model catalogue, guide presets, icons and styles."""

__all__: list[str] = []
