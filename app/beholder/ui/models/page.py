"""The Models page of the settings panel."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QInputDialog, QLineEdit, QWidget

from beholder.export.models import describe_recommendation
from beholder.export.text import readable_size
from beholder.ui.controllers.models import ModelController
from beholder.ui.controllers.tasks import TaskQueue
from beholder.ui.models.card import ModelCard
from beholder.ui.translation import tr
from beholder.ui.widgets.controls import Button, column, discard, label, line_edit, row, scrolling
from beholder.ui.widgets.notifications import NotificationBar
from beholder_engine import ModelInfo


def offer_install(notice: NotificationBar, models: ModelController, text: str, info: ModelInfo) -> None:
    notice.offer(text, (tr("Install ({size})", size=readable_size(info.download_bytes)), lambda: models.install(info)))


class ModelsPage(QWidget):
    """A card for each model, and a box to add one by name."""

    def __init__(self, models: ModelController, network: TaskQueue) -> None:
        super().__init__()
        self._models = models
        self._network = network
        self.cards: dict[str, ModelCard] = {}
        self.notice = NotificationBar()
        self.recommendation = label(role="muted", wrap=True)
        self._list = column(spacing=10)
        self._helper_list = column(
            label(tr("Helpers each do one job, beside the model that answers."), "muted"), spacing=10
        )
        self.name = line_edit(tr("Hugging Face name or folder"), tr("Add by Hugging Face name, such as maker/model"))
        self.name.returnPressed.connect(self._add)
        self._add_button = Button(tr("Add"), self._add)
        adding = row(
            self.name, self._add_button, Button(tr("Folder…"), self._pick_folder), Button(tr("Token…"), self._ask_token)
        )
        privacy = label(tr("Models run on this computer. The network is used only to download them."), "small")
        footer = column(self.notice, adding, privacy, margins=(20, 4, 20, 16))
        self.setLayout(
            column(
                scrolling(
                    column(
                        self.recommendation, self._list, self._helper_list, None, spacing=22, margins=(20, 16, 20, 8)
                    )
                ),
                footer,
            )
        )
        models.changed.connect(self._refresh)
        models.message.connect(self.notice.tell)
        models.recommendation.next_best_found.connect(partial(offer_install, self.notice, models))
        self._refresh()

    def _refresh(self) -> None:
        found = self._models.recommendation.current
        self.recommendation.setText(describe_recommendation(found) if found else self._models.recommendation.problem)
        listed = {info.id: info for info in self._models.models + self._models.helpers}
        for gone in self.cards.keys() - listed.keys():
            discard(self.cards.pop(gone))
        for key, info in listed.items():
            if key not in self.cards:
                self.cards[key] = ModelCard(self._models, info)
                (self._helper_list if info.helper else self._list).addWidget(self.cards[key])
        for place, info in enumerate(sorted(self._models.models, key=self._place)):
            if self._list.indexOf(card := self.cards[info.id]) != place:
                self._list.removeWidget(card)
                self._list.insertWidget(place, card)

    def _place(self, info: ModelInfo) -> tuple[bool, bool, float, bool]:
        """The user's own models, then the best for this computer, then the rest by their scores."""
        is_best = info.id == next(iter(self._models.recommendation.offers()), None)
        score = info.scores.mmstar + info.scores.ocrbench if info.scores else 0
        return bool(info.summary), not is_best, -score, not info.capabilities.pictures

    def _add(self) -> None:
        def done() -> None:
            self._add_button.setEnabled(True)
            self.name.clear()

        def failed(error: Exception) -> None:
            self._add_button.setEnabled(True)
            self.notice.report(error)

        if name := self.name.text().strip().strip('"'):  # Windows copies a path in quotes
            self.notice.dismiss()
            self._add_button.setEnabled(False)
            self._models.add(name, failed, done)

    def _pick_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, tr("Choose a model's folder"), str(Path.home())):
            self.name.setText(folder)
            self._add()

    def _ask_token(self) -> None:
        prompt = tr("Gated models need an access token from huggingface.co/settings/tokens:")
        token, given = QInputDialog.getText(self, tr("Hugging Face token"), prompt, QLineEdit.EchoMode.Password)

        if given and token.strip():
            self._network.run(
                lambda: self._models.library.save_token(token),
                lambda _: self.notice.tell(tr("The token is saved.")),
                self.notice.report,
            )
