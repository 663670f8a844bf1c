"""The one-click actions that appear beside a dropped picture."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QInputDialog, QWidget

from beholder.core.guides import GuideSpec, presets
from beholder.export.text import UNREADABLE, counted
from beholder.services.history.records import Attachment
from beholder.ui.controllers.chat import ChatController
from beholder.ui.controllers.models import ModelController
from beholder.ui.controllers.tasks import TaskQueue
from beholder.ui.controllers.text import Printed, TextController
from beholder.ui.translation import tr
from beholder.ui.widgets.controls import Button, ElidedLabel, column, set_tooltip
from beholder.ui.widgets.flow import flow
from beholder_engine import InputError, parse_pages

_MIN_WORDS_TO_SUMMARISE = 120
_MIN_AMOUNTS_ON_A_RECEIPT = 3
_AMOUNT = re.compile(r"\d[.,]\d\d(?![\d%]|[.,]\d)")


class QuickActions(QWidget):
    """A row of buttons, of which only those that fit the draft's attachments are shown."""

    convert_wanted = Signal(object)  # attachments

    def __init__(
        self,
        chat: ChatController,
        text: TextController,
        *,
        models: ModelController,
        disk: TaskQueue,
        tell: Callable[[str], object],
    ) -> None:
        super().__init__()
        self._chat = chat
        self._text = text
        self._models = models
        self._tell = tell
        self._copy = Button(tr("Copy text"), self.copy_text, "action")
        self._convert = Button(tr("Convert"), lambda: self.convert_wanted.emit(chat.draft.attachments), "action")
        self._describe = Button(tr("Describe"), partial(self._ask, tr("Describe this.")), "action")
        self._summarise = Button(tr("Summarise"), partial(self._ask, tr("Summarise this.")), "action")
        set_tooltip(self._copy, tr("Put the printed text on the clipboard, exactly as it is read."))
        self._receipt = Button(
            tr("Read as a receipt"), lambda: disk.run(presets, lambda found: self._ask("", found[0])), "action"
        )
        set_tooltip(self._convert, tr("Get it as text to edit, with its headings, lists, tables and formulas."))
        self._pages = Button(tr("Pages…"), self._choose_pages, "action")
        set_tooltip(self._pages, tr("Ask about only some of its pages."))
        self.status = ElidedLabel("small")
        self.buttons = flow(self._copy, self._convert, self._describe, self._summarise, self._receipt, self._pages)
        self.setLayout(column(self.buttons, self.status, spacing=2))
        for signal in (chat.draft_changed, text.changed, models.changed):
            signal.connect(self._refresh)
        self._refresh()

    def copy_text(self) -> None:
        def done(printed: Printed) -> None:
            if printed.text:
                QGuiApplication.clipboard().setText(printed.text)
            lines = counted(len([line for line in printed.text.splitlines() if line.strip()]), "line")
            result = tr("Copied {lines} of text.", lines=lines) if printed.text else tr("No text was found.")
            self._tell(f"{result} {UNREADABLE}" if printed.is_partly_unreadable else result)

        self._text.transcribe(self._chat.draft.attachments, done)

    def _choose_pages(self) -> None:
        document = self._paged()[-1]
        question = tr(
            "Which of the {pages} pages of {name}? Type them like 1, 3-5, or nothing for all.",
            pages=document.pages,
            name=document.name,
        )
        text, is_given = QInputDialog.getText(
            self, tr("Pages"), question, text=", ".join(map(str, document.chosen or ()))
        )
        try:
            chosen = tuple(parse_pages(text)) if text.strip() else None
            if chosen and max(chosen) > (document.pages or 0):
                raise InputError(
                    tr(
                        "{name} has {pages} pages, so there is no page {max}.",
                        name=document.name,
                        pages=document.pages,
                        max=max(chosen),
                    )
                )
        except InputError as error:
            self._chat.refused.emit(error)
            return
        if is_given:
            attached = self._chat.draft.attachments
            self._chat.change_draft(
                attachments=tuple(replace(e, chosen=chosen) if e is document else e for e in attached)
            )

    def _paged(self) -> list[Attachment]:
        return [each for each in self._chat.draft.attachments if (each.pages or 0) > 1]

    def _ask(self, question: str, guide: GuideSpec | None = None) -> None:
        self._chat.change_draft(text=question, guide=guide or GuideSpec())
        self._chat.send()

    def _refresh(self) -> None:
        draft = self._chat.draft
        stills = [each for each in draft.attachments if each.seconds is None]
        found = [self._text.found.get(each.key) for each in stills]
        words = sum(len(each.text[:5000].split()) for each in found if each)
        has_document = any(each.pages for each in stills)
        can_ask = self._models.active is not None and not draft.text.strip()
        self._copy.setVisible(words > 0 or None in found)
        self._convert.setVisible(words > 0 or None in found)
        self._describe.setVisible(can_ask and not has_document and not self._models.unavailable_reason("pictures"))
        self._summarise.setVisible(can_ask and (has_document or words >= _MIN_WORDS_TO_SUMMARISE))
        self._pages.setVisible(bool(self._paged()))
        amounts = sum(len(_AMOUNT.findall(each.text[:5000])) for each in found if each)
        is_receipt = len(stills) == 1 and not has_document and amounts >= _MIN_AMOUNTS_ON_A_RECEIPT
        self._receipt.setVisible(can_ask and is_receipt and not self._models.unavailable_reason("guided"))
        self.status.setText(UNREADABLE if any(each and each.is_partly_unreadable for each in found) else "")
        if reading := next((each for each in stills if self._text.is_reading(each)), None):
            done, total = self._text.progress.get(reading.key, (0, 0))
            self.status.setText(
                tr("Reading page {number} of {total}…", number=done + 1, total=total)
                if total > 1
                else tr("Reading the text…")
            )
        self.status.setVisible(bool(self.status.text()))
        self.setVisible(bool(draft.attachments))
