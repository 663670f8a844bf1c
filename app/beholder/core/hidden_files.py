"""What a walk through the user's folders leaves out, as Finder and Explorer do."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path

# Finder shows each as one file. Within are icons, previews and thumbnails by the thousand.
_PACKAGE_SUFFIXES = (".app", ".photoslibrary", ".aplibrary", ".lrdata", ".lrlibrary", ".imovielibrary", ".fcpbundle")


def is_left_out(folder_name: str) -> bool:
    return folder_name.startswith(".") or folder_name.lower().endswith(_PACKAGE_SUFFIXES)


def is_hidden(status: os.stat_result) -> bool:
    """By its attribute, as $RECYCLE.BIN is."""
    attributes = getattr(status, "st_file_attributes", 0)
    return bool(attributes & stat.FILE_ATTRIBUTE_HIDDEN or getattr(status, "st_flags", 0) & stat.UF_HIDDEN)


def shown_files(folder: Path) -> Iterator[Path]:
    """All that a person would see in a folder and in those within it, by name."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not is_left_out(name) and _is_shown(Path(parent, name)))
        for path in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
            if path.is_file() and path.name.lower() not in ("thumbs.db", "desktop.ini") and _is_shown(path):
                yield path


def _is_shown(path: Path) -> bool:
    try:
        return not is_hidden(path.lstat())
    except OSError:  # as Windows says of its own folders
        return False
