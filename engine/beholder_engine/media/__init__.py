"""From a file's bytes to upright sRGB pictures, pages and frames."""

__all__: list[str] = []
