"""Hands a file to the system: to its usual program, or to the file manager."""

import sys
from pathlib import Path

from PySide6.QtCore import QProcess, QUrl
from PySide6.QtGui import QDesktopServices

from beholder.ui.translation import tr
from beholder_engine import InputError


def displayable(name: object) -> str:
    """A file's name need not be valid Unicode."""
    return str(name).encode(errors="replace").decode()


def require_file(path: Path) -> Path:
    if not path.is_file():
        raise InputError(
            tr("{name} has been moved or deleted, or its drive is not connected.", name=displayable(path.name))
        )
    return path


def open_file(path: Path) -> bool:
    return QDesktopServices.openUrl(QUrl.fromEncoded(path.as_uri().encode()))


def show_in_file_manager(path: Path) -> bool:
    """With the file selected, where the system has one way to ask for that."""
    if sys.platform == "darwin":
        return bool(QProcess.startDetached("open", ["-R", str(path)])[0])
    if sys.platform == "win32":
        return bool(QProcess.startDetached("explorer.exe", ["/select,", str(path)])[0])
    return open_file(path.parent)
