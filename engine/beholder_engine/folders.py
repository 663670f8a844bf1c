"""Where data lives: under `BEHOLDER_HOME` if that is set, else where the platform keeps such things."""

import os
from pathlib import Path

import platformdirs


def data_folder() -> Path:
    return _home() or platformdirs.user_data_path("Beholder", appauthor=False)


def cache_folder() -> Path:
    home = _home()
    return home / "cache" if home else platformdirs.user_cache_path("Beholder", appauthor=False)


def _home() -> Path | None:
    home = os.environ.get("BEHOLDER_HOME")
    return Path(home).expanduser().absolute() if home else None
