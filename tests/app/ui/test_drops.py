"""Drags whose files do not last, or are on no disk."""

import os
import struct
import sys
import threading
from pathlib import Path
from unittest.mock import Mock

import pytest
from PySide6.QtCore import QMimeData, QUrl

from beholder.ui.shell.self_test import drop
from beholder.ui.widgets import promised_files
from tests.support.drawings import encoded, noise


def attached(person):
    person.settle()
    return [(each.name, each.size) for each in person.chat.draft.attachments]


def virtual_drag(*files):
    """As Qt presents Windows' FILEGROUPDESCRIPTORW. Content of None makes a folder."""
    data = QMimeData()
    listing = struct.pack("<I", len(files))
    for index, (name, content) in enumerate(files):
        attributes = 0x10 if content is None else 0x80
        listing += struct.pack("<I16x8x8xI24x8x520s", 0x4, attributes, name.encode("utf-16-le"))
        data.setData(f'application/x-qt-windows-mime;value="FileContents";index={index}', content or b"")
    data.setData('application/x-qt-windows-mime;value="FileGroupDescriptorW"', listing)
    return data


@pytest.mark.skipif(os.name == "nt", reason="there, the deletion is refused")
def test_files_that_are_deleted_as_the_drop_ends_still_arrive(launch, photo):
    person = launch()
    busy = threading.Event()
    person.window.page.importer.add(lambda: busy.wait(60) and encoded(noise(9, (8, 8))), "slow")
    person.drop(*(paths := [photo(1), photo(2)]))
    for path in paths:
        path.unlink()
    busy.set()
    assert attached(person) == [("slow", (8, 8)), ("1.png", (48, 40)), ("2.png", (48, 40))] and not person.notice


def test_files_within_a_windows_drag_arrive_by_name_and_a_link_is_still_a_link(launch):
    person = launch()
    first, second = encoded(noise(1, (30, 20))), encoded(noise(2, (20, 30)))
    drop(person.window, virtual_drag(("写真.png", first), ("scans", None), ("scans\\b.png", second)))
    assert attached(person) == [("写真.png", (30, 20)), ("b.png", (20, 30))]
    link = virtual_drag(("Example.url", b"[InternetShortcut]"))
    link.setUrls([QUrl("https://example.org/")])
    drop(person.window, link)
    assert len(attached(person)) == 2 and "is a link" in person.notice


def test_a_file_that_a_mac_program_promises_arrives_once_it_is_written(launch, monkeypatch):
    """AppKit is stood in for: this shows the path from its callback, on another thread, to the draft."""

    def promise(folder, options, queue, reader):
        def write():
            noise(1, (30, 20)).save(path := Path(folder, "IMG_1.png"))
            reader(Mock(path=lambda: str(path)), None)
            reader(None, Mock(localizedDescription=lambda: "It is not downloaded."))

        threading.Thread(target=write).start()

    appkit = Mock()
    appkit.NSURL.fileURLWithPath_isDirectory_ = lambda path, _: path
    receiver = Mock(receivePromisedFilesAtDestination_options_operationQueue_reader_=promise)
    appkit.NSPasteboard.pasteboardWithName_().readObjectsForClasses_options_.return_value = [receiver]
    monkeypatch.setitem(sys.modules, "AppKit", appkit)
    monkeypatch.setattr(promised_files, "_is_a_mac", lambda: True)
    person = launch()
    drop(person.window, QMimeData())
    person.wait(lambda: person.chat.draft.attachments and person.notice)
    assert attached(person) == [("IMG_1.png", (30, 20))] and "not downloaded" in person.notice
