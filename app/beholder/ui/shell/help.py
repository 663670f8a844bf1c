"""The Help window, which shows the manual with no network."""

from PySide6.QtCore import QEvent, Qt, QUrl
from PySide6.QtGui import QDesktopServices, QImage, QTextCursor
from PySide6.QtWidgets import QDialog, QTextBrowser, QWidget

from beholder.export.manual import GUIDE, ManualPage, read_page
from beholder.ui.controllers.tasks import TaskQueue
from beholder.ui.translation import tr
from beholder.ui.widgets.controls import Button, column, keep_on_screen, line_edit, row, with_accessible_name
from beholder.ui.widgets.theme import rich_text_style

_PICTURE_WIDTH = 680
_HEADINGS = "h1 { font-size: xx-large; } h2 { font-size: x-large; margin-top: 22px; }"


class ManualView(QTextBrowser):
    """Shows a page, and loads nothing but the pictures that came with it."""

    def __init__(self) -> None:
        super().__init__(openLinks=False)
        self._page = ManualPage("", {})
        self.setObjectName("prose")
        self.document().setDocumentMargin(12)

    def show_page(self, page: ManualPage) -> None:
        self._page = page
        self.document().setDefaultStyleSheet(rich_text_style() + _HEADINGS)
        self.setHtml(page.html)

    def loadResource(self, kind: int, name: QUrl | str) -> QImage:
        image = QImage.fromData(self._page.pictures.get(QUrl(name).toString(), b""))
        width = round(_PICTURE_WIDTH * self.devicePixelRatio())
        return image.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.StyleChange and rich_text_style() not in self.document().defaultStyleSheet():
            self.show_page(self._page)


class HelpWindow(QDialog):
    """Opens at the user's guide, and follows its links to the manual's other pages."""

    def __init__(self, parent: QWidget, queue: TaskQueue) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Beholder Help"))
        self._queue = queue
        self._name = GUIDE
        self._trail: list[tuple[str, int]] = []  # earlier pages, and how far each was scrolled
        self.view = with_accessible_name(ManualView(), tr("Manual"))
        self.view.anchorClicked.connect(self._follow)
        self._back = Button(tr("Back"), self._go_back, "quiet", "previous")
        home = Button(tr("User's guide"), lambda: self._follow(QUrl(GUIDE)), "quiet")
        self.search = line_edit(tr("Find on this page"), tr("Find on this page"))
        self.search.returnPressed.connect(self._find_next)
        for button in (self._back, home):
            button.setAutoDefault(False)  # or Enter in the search box would press it
        self.setLayout(column(row(self._back, home, None, self.search), self.view, margins=(14, 12, 14, 12)))
        self.resize(_PICTURE_WIDTH + 100, 720)
        keep_on_screen(self)
        self.view.setFocus()
        self._open(GUIDE, 0)

    def _follow(self, url: QUrl) -> None:
        if url.scheme() == "https":
            QDesktopServices.openUrl(url)
        else:
            self._trail.append((self._name, self.view.verticalScrollBar().value()))
            self._open(url.path() or self._name, url.fragment() or 0)

    def _go_back(self) -> None:
        self._open(*self._trail.pop())

    def _open(self, name: str, place: str | int) -> None:
        def show(page: ManualPage) -> None:
            self._name = name
            self.view.show_page(page)
            self.view.document().size()  # lays all of it out, so that the scroll bar has its range
            if isinstance(place, str):
                self.view.scrollToAnchor(place)
            else:
                self.view.verticalScrollBar().setValue(place)

        self._back.setEnabled(bool(self._trail))
        self._queue.run(lambda: read_page(name, _PICTURE_WIDTH), show)

    def _find_next(self) -> None:
        if not self.view.find(self.search.text()):
            self.view.moveCursor(QTextCursor.MoveOperation.Start)
            self.view.find(self.search.text())
