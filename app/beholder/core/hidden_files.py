"""What a walk through the user's folders leaves out, as Finder and Explorer do."""

import os
import stat

# Finder shows each as one file. Within are icons, previews and thumbnails by the thousand.
_PACKAGE_SUFFIXES = (".app", ".photoslibrary", ".aplibrary", ".lrdata", ".lrlibrary", ".imovielibrary", ".fcpbundle")


def is_left_out(folder_name: str) -> bool:
    return folder_name.startswith(".") or folder_name.lower().endswith(_PACKAGE_SUFFIXES)


def is_hidden(status: os.stat_result) -> bool:
    """By its attribute, as $RECYCLE.BIN is."""
    attributes = getattr(status, "st_file_attributes", 0)
    return bool(attributes & stat.FILE_ATTRIBUTE_HIDDEN or getattr(status, "st_flags", 0) & stat.UF_HIDDEN)
