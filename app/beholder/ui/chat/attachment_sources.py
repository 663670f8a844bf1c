"""Where attachments come from: a drop, the clipboard, the file dialog or the screen."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QMimeData, QObject, QTimer
from PySide6.QtGui import QCursor, QGuiApplication
from PySide6.QtWidgets import QFileDialog, QWidget

from beholder.ui.chat.capture import CaptureOverlay
from beholder.ui.controllers.attachments import AttachmentImporter
from beholder.ui.translation import tr
from beholder.ui.widgets.mime import as_png, picture_reader
from beholder.ui.widgets.promised_files import virtual_file_names, virtual_files
from beholder_engine import InputError

PICKABLE = (
    "jpg jpeg png webp heic heif avif jxl gif tif tiff bmp exr hdr svg pdf txt md csv tsv log "
    "docx pptx xlsx odt epub html htm xml eml mp4 mov m4v webm mkv avi "
    "dng cr2 cr3 nef arw raf orf rw2 pef"
)
_HIDING_MS = 400  # for the window to fade before the screen is captured


def holds_pictures(data: QMimeData) -> bool:
    if any(url.isLocalFile() for url in data.urls()) or virtual_file_names(data):
        return True
    # Spreadsheets and word processors put a picture of the copied text beside it. The text is what was meant.
    is_text = data.hasText() and not data.text().startswith(("http://", "https://", "data:")) and data.text().strip()
    return not is_text and (data.hasImage() or any(kind.startswith("image/") for kind in data.formats()))


class AttachmentSources(QObject):
    """The dialogs and the clipboard handling in front of an `AttachmentImporter`."""

    def __init__(self, page: QWidget, importer: AttachmentImporter) -> None:
        super().__init__(page)
        self._page = page
        self._importer = importer
        self._timer_is_set = False

    def add_data(self, data: QMimeData) -> None:
        if paths := [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]:
            self._importer.add_dropped(paths)
        elif files := virtual_files(data):
            for name, content in files:
                self._importer.add(partial(bytes, content), name)
        else:
            self._importer.add(picture_reader(data), tr("Pasted picture"))

    def pick(self) -> None:
        kinds = tr(
            "Pictures, documents and clips ({names});;All files (*)",
            names=" ".join(f"*.{each}" for each in PICKABLE.split()),
        )
        self._importer.add_files(QFileDialog.getOpenFileNames(self._page.window(), tr("Add pictures"), "", kinds)[0])

    def capture(self, before: Callable[[], object] = lambda: None) -> None:
        """`before` is called once a part of the screen has been chosen, and before that is attached."""

        def grab() -> None:
            self._timer_is_set = False
            image = screen.grabWindow(0).toImage()
            if image.isNull():
                come_back()
                refusal = InputError(tr("This system does not let Beholder capture the screen. Paste a screenshot."))
                self._importer.refused.emit(refusal)
                return
            overlay = CaptureOverlay(window, screen, image)
            overlay.accepted.connect(before)
            overlay.accepted.connect(lambda: self._importer.add(partial(as_png, overlay.chosen), tr("Screenshot")))
            overlay.finished.connect(come_back)
            overlay.showFullScreen()
            overlay.activateWindow()

        def come_back() -> None:
            window.showNormal() if window.isMinimized() else window.show()
            window.activateWindow()

        window = self._page.window()
        if not (self._timer_is_set or window.findChild(CaptureOverlay)):
            screen = QGuiApplication.screenAt(QCursor.pos()) or window.screen()
            self._timer_is_set = True
            window.hide()
            QTimer.singleShot(_HIDING_MS, self, grab)
