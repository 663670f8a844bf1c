"""Drags of files that are on no disk yet: from Photos and Mail on a Mac, and Outlook or an archive on Windows."""

import struct
import sys
import tempfile
from pathlib import PureWindowsPath
from typing import Any

from PySide6.QtCore import QMimeData, QObject, QUrl, Signal

from beholder_engine import InputError

_LISTING = 'application/x-qt-windows-mime;value="FileGroupDescriptorW"'
_CONTENT = 'application/x-qt-windows-mime;value="FileContents";index={}'
_DESCRIPTOR = struct.Struct("<I32xI32x520s")  # FILEDESCRIPTORW's flags, attributes and name
_HAS_ATTRIBUTES = 0x4
_FOLDER = 0x10
_SHORTCUTS = (".url", ".website")  # what a browser offers for a link


def virtual_file_names(data: QMimeData) -> dict[int, str]:
    """Of the files that Windows carries within the drag or the clipboard, by their index."""
    listing = bytes(data.data(_LISTING).data())
    count = min(int.from_bytes(listing[:4], "little"), (len(listing) - 4) // _DESCRIPTOR.size)
    names = {}
    for index in range(count):
        flags, attributes, padded = _DESCRIPTOR.unpack_from(listing, 4 + index * _DESCRIPTOR.size)
        name = PureWindowsPath(padded.decode("utf-16-le", "replace").partition("\0")[0]).name
        is_folder = flags & _HAS_ATTRIBUTES and attributes & _FOLDER
        if not is_folder and not name.lower().endswith(_SHORTCUTS):
            names[index] = name
    return names


def virtual_files(data: QMimeData) -> list[tuple[str, bytes]]:
    """Each name and content. They can be had only on the window's thread, and only during the drop."""
    return [(name, bytes(data.data(_CONTENT.format(index)).data())) for index, name in virtual_file_names(data).items()]


class FilePromises(QObject):
    """macOS's file promises, which Qt does not pass on. Each file is signalled as an ordinary drop's data."""

    arrived = Signal(QMimeData)
    failed = Signal(object)
    _written = Signal(str)  # from AppKit's thread

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._in_use: list[object] = []  # each drop's folder and queue. The folders are deleted as the program ends.
        self._written.connect(self._deliver)

    def are_offered(self) -> bool:
        """By the drag that is under way."""
        return bool(_receivers())

    def receive(self) -> bool:
        """Call it during the drop. Returns whether anything was promised."""
        if not (receivers := _receivers()):
            return False
        import AppKit

        folder = tempfile.TemporaryDirectory(prefix="beholder-drop-", ignore_cleanup_errors=True)
        queue = AppKit.NSOperationQueue.new()
        self._in_use += [folder, queue]
        destination = AppKit.NSURL.fileURLWithPath_isDirectory_(folder.name, True)
        for each in receivers:
            each.receivePromisedFilesAtDestination_options_operationQueue_reader_(destination, {}, queue, self._read)
        return True

    def _read(self, url: Any, error: Any) -> None:
        if error:
            self.failed.emit(InputError(f"The other program gave no file: {error.localizedDescription()}"))
        else:
            self._written.emit(str(url.path()))

    def _deliver(self, path: str) -> None:
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(path)])
        self.arrived.emit(data)


def _receivers() -> list[Any]:
    if not _is_a_mac():
        return []
    import AppKit  # not at launch

    board = AppKit.NSPasteboard.pasteboardWithName_(AppKit.NSPasteboardNameDrag)
    return list(board.readObjectsForClasses_options_([AppKit.NSFilePromiseReceiver], None) or ())


def _is_a_mac() -> bool:
    return sys.platform == "darwin"
