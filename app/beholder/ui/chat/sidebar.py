"""The list of conversations, with search."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import (
    QAbstractListModel,
    QDate,
    QDateTime,
    QLocale,
    QModelIndex,
    QPersistentModelIndex,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import QColor, QFont, QIcon, QImage, QKeySequence, QPainter
from PySide6.QtWidgets import QAbstractItemView, QFrame, QListView, QStyledItemDelegate, QStyleOptionViewItem, QWidget

from beholder.services.history.records import Attachment, Summary
from beholder.ui.controllers.chat import ChatController
from beholder.ui.controllers.history import HistoryService
from beholder.ui.controllers.tasks import TaskQueue
from beholder.ui.translation import tr
from beholder.ui.widgets.controls import Button, column, label, line_edit, untinted_icon, with_accessible_name
from beholder.ui.widgets.theme import colour, icon, squared

Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()
_ICON_EDGE = 34
_MAX_ICONS = 200


class ConversationListModel(QAbstractListModel):
    """The item model of conversation titles."""

    def __init__(self, history: HistoryService, queue: TaskQueue) -> None:
        super().__init__()
        self.summaries: list[Summary] = []
        self._history = history
        self._queue = queue
        self._icons: dict[str, QIcon] = {}

    def rowCount(self, parent: Index = _ROOT) -> int:
        return len(self.summaries)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        summary = self.summaries[index.row()]
        if role == Qt.ItemDataRole.DisplayRole:
            return f"{summary.title}\n{summary.excerpt or _described(summary)}"
        if role == Qt.ItemDataRole.DecorationRole:
            return self._icon(summary.attachment)
        return summary.title if role == Qt.ItemDataRole.EditRole else None

    def _icon(self, attachment: Attachment | None) -> QIcon:
        if not attachment or attachment.is_text:
            return icon("document" if attachment else "talk", colour("muted"))

        def drawn(image: QImage) -> None:
            self._icons[key] = untinted_icon(image)
            self.dataChanged.emit(self.index(0), self.index(len(self.summaries) - 1))

        if (key := attachment.key) not in self._icons:
            self._icons = dict(list(self._icons.items())[-_MAX_ICONS:]) | {key: icon("picture", colour("muted"))}
            self._queue.run(lambda: squared(self._history.attachments.thumbnail(attachment)), drawn, lambda _: None)
        return self._icons[key]

    def flags(self, index: Index) -> Qt.ItemFlag:
        return super().flags(index) | Qt.ItemFlag.ItemIsEditable

    def setData(self, index: Index, value: Any, role: int = Qt.ItemDataRole.EditRole) -> bool:
        if title := str(value).strip():
            self._history.rename(self.summaries[index.row()].id, title)
        return bool(title)


def _described(summary: Summary) -> str:
    """Many conversations start with the same question."""
    updated = QDateTime.fromSecsSinceEpoch(int(summary.updated))
    is_today = updated.date() == QDate.currentDate()
    when = (
        QLocale().toString(updated.time(), QLocale.FormatType.ShortFormat)
        if is_today
        else QLocale().toString(updated, "d MMM")
    )
    name = summary.attachment and summary.attachment.name
    return f"{when} · {name}" if name and name != summary.title else when


class _TwoLines(QStyledItemDelegate):
    """The second is smaller and fainter."""

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(0, 2 * option.fontMetrics.height() + 14)

    def initStyleOption(self, option: QStyleOptionViewItem, index: Index) -> None:
        super().initStyleOption(option, index)
        option.text = ""
        option.decorationSize = QSize(_ICON_EDGE, _ICON_EDGE)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, option, index)
        room = option.rect.adjusted(_ICON_EDGE + 16, 6, -6, -6)
        small = QFont(option.font)
        small.setPixelSize(12)
        title, _, below = index.data().rpartition("\n")
        painter.save()
        for text, font, tone, side in (
            (title, option.font, "text", "AlignTop"),
            (below, small, "muted", "AlignBottom"),
        ):
            painter.setFont(font)
            painter.setPen(QColor(colour(tone)))
            painter.drawText(
                room,
                Qt.AlignmentFlag[side],
                painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, room.width()),
            )
        painter.restore()

    def setEditorData(self, editor: QWidget, index: Index) -> None:
        super().setEditorData(editor, index)
        editor.setAccessibleName(tr("Title"))


class Sidebar(QFrame):
    """The search box, the conversations, and the buttons that open other pages."""

    opened = Signal()
    deleting = Signal(object)

    def __init__(
        self,
        history: HistoryService,
        chat: ChatController,
        queue: TaskQueue,
        new: Callable[[], object],
        footer: list[Button],
    ) -> None:
        super().__init__()
        self.setObjectName("sidebar")
        self._chat = chat
        self._history = history
        self._list_model = ConversationListModel(history, queue)
        self.search = line_edit(tr("Search conversations"), tr("Search"))
        self.search.textChanged.connect(history.refresh)
        self._empty = label(role="small", wrap=True)
        self._empty.setContentsMargins(9, 6, 9, 0)
        self.list = with_accessible_name(QListView(uniformItemSizes=True), tr("Conversations"))
        self.list.setModel(self._list_model)
        self.list.setItemDelegate(_TwoLines(self.list))
        self.list.setMinimumHeight(40)
        self.search.returnPressed.connect(self._open_first)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setEditTriggers(
            QAbstractItemView.EditTrigger.DoubleClicked | QAbstractItemView.EditTrigger.EditKeyPressed
        )
        self.list.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.list.addAction(tr("Rename"), self.rename)
        deletion = self.list.addAction(tr("Delete"), self.delete)
        deletion.setShortcuts([QKeySequence(QKeySequence.StandardKey.Delete), QKeySequence("Ctrl+Backspace")])
        deletion.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        self.list.selectionModel().selectionChanged.connect(self._open)
        self.list.clicked.connect(self._open)
        top = Button(tr("New conversation"), new, "quiet", "plus")
        self.setLayout(
            column(
                top, self.search, self._empty, self.list, column(*footer, spacing=0), spacing=6, margins=(8, 6, 8, 6)
            )
        )
        self.setFixedWidth(236)
        self._marking = False
        self._footer = footer
        self._view: Button | None = None
        history.listed.connect(self._fill)
        chat.changed.connect(self._mark)

    @property
    def summaries(self) -> list[Summary]:
        return self._list_model.summaries

    def mark_view(self, button: Button | None) -> None:
        """The button of the page that is on show, or none for the open conversation."""
        if button is not self._view:
            self._view = button
            for each in self._footer:
                each.setProperty("current", each is button)
                each.style().polish(each)
            self._mark()

    def rename(self) -> None:
        if self.list.selectedIndexes():
            self.show()
            self.list.edit(self.list.currentIndex())

    def delete(self) -> None:
        for index in self.list.selectedIndexes():
            self.deleting.emit(self.summaries[index.row()])

    def _open_first(self) -> None:
        def open_first() -> None:
            for summary in self.summaries[:1]:
                self._chat.open(summary.id)
                self.opened.emit()

        self._history.after_listing(open_first)

    def _fill(self, summaries: list[Summary]) -> None:
        self._list_model.beginResetModel()
        self._list_model.summaries = summaries
        self._list_model.endResetModel()
        self._empty.setText(
            tr("Nothing matches.") if self.search.text() else tr("Your conversations will be listed here.")
        )
        self._empty.setVisible(not summaries)
        self._mark()

    def _mark(self) -> None:
        place = next((n for n, each in enumerate(self.summaries) if each.id == self._chat.conversation.id), -1)
        self._marking = True
        self.list.setCurrentIndex(self._list_model.index(-1 if self._view else place))
        self._marking = False

    def _open(self) -> None:
        for index in [] if self._marking else self.list.selectedIndexes():
            self._chat.open(self.summaries[index.row()].id)
            self.opened.emit()
