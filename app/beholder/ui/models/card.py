"""One model: what it is, and what can be done with it now."""

from PySide6.QtWidgets import QFrame

from beholder.core.memory_fit import fits, total_memory
from beholder.export.models import describe_speed
from beholder.export.text import describe_flaw, describe_install, readable_size
from beholder.ui.controllers.models import ModelController
from beholder.ui.models.scores import ScoreBars
from beholder.ui.models.storage import StorageRow
from beholder.ui.translation import tr
from beholder.ui.widgets.controls import Button, IconButton, column, confirm, label, progress_bar, row
from beholder_engine import ModelInfo, Recommendation


class ModelCard(QFrame):
    """One model's facts, progress and buttons."""

    def __init__(
        self, models: ModelController, info: ModelInfo, *, prominent: bool = False, primary: bool = True
    ) -> None:
        """A `prominent` card is an offer: it has no choice of precision, and its button may be the `primary` one."""
        super().__init__()
        self.setObjectName("card")
        self._models = models
        self._info = info
        self._badge = label(tr("Active"), "badge")
        self._merit = label(role="badge")
        self._status = label(role="small", wrap=True)
        self._problem = label(role="problem", wrap=True)
        self._bar = progress_bar(tr("Installing {name}", name=info.name))
        self.action = Button(tr("Install"), self._act, "primary" if prominent and primary else "")
        self.delete = IconButton("delete", tr("Delete {name}", name=info.name), self._ask_to_delete)
        self._badge.setFixedHeight(20)
        self._merit.setFixedHeight(20)
        heading = row(label(info.name, "heading"), self._badge, self._merit, None, self.action, self.delete)
        self._facts = label(role="small", wrap=True)
        self._prominent = prominent
        self.storage = StorageRow(models, info)
        self.storage.picked.connect(self._refresh)
        about = [label(info.summary or info.id, wrap=True), ScoreBars(info), self._facts]
        about += [label(info.licence_limit, "doubt", wrap=True)] if info.licence_limit else []
        about += [self.storage]
        self.setLayout(
            column(heading, *about, self._bar, self._status, self._problem, spacing=6, margins=(18, 12, 12, 14))
        )
        models.changed.connect(self._refresh)
        models.progressed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        models = self._models
        self._info = info = next(
            (each for each in models.models + models.helpers if each.id == self._info.id), self._info
        )
        install = models.installs.running.get(info.id)
        active = models.active is not None and models.active.id == info.id
        loading = models.loading == info.id
        progress = install.progress if install else models.load_progress if loading else None
        self.storage.show_model(info, is_busy=bool(install or loading))
        if self._prominent:
            self.storage.hide()
        self._facts.setText(_facts(self.storage.wanted, models.recommendation.current))
        merit = models.recommendation.offers().get(info.id, "")
        self._merit.setText(merit)
        self._merit.setVisible(bool(merit))
        verb = self._verb()
        if verb != self.action.text():
            self.action.set_text(verb)
        self.action.setAccessibleName(f"{verb} {info.name}")
        self.action.setVisible(not (active or info.helper) or verb != tr("Use"))
        self.action.setEnabled(not (install and install.is_cancelled))
        self._badge.setVisible(active)
        self.delete.setVisible((info.status != "available" or install is not None) and not info.is_bundled)
        status = models.running_on if active else tr("Unfinished") if info.status == "unfinished" else ""
        if info.helper and info.installed and not info.is_bundled:
            status = tr("Installed, and takes {size}", size=readable_size(models.sizes.get(info.id, 0)))
        if install and install.is_cancelled:
            status = tr("Cancelling…")
        elif progress:
            status = describe_install(progress)
        elif install or loading:
            status = tr("Starting…") if install else tr("Loading…")
        self._bar.setValue(1000 * progress.done // progress.total if progress else 0)
        self._bar.setVisible(bool(install or progress))
        for widget, text in (
            (self._status, status),
            (self._problem, models.problems.get(info.id) or describe_flaw(info)),
        ):
            widget.setText(text)
            widget.setVisible(bool(text))

    def _verb(self) -> str:
        models = self._models
        info = self._info
        if info.id in models.installs.running or (models.loading == info.id and models.load_progress):
            return tr("Cancel")
        if info.installed and info.id in models.damaged:
            return tr("Install Again")
        if info == models.active and models.fell_back and not models.loading:
            return tr("Retry")
        return {"available": tr("Install"), "unfinished": tr("Resume"), "installed": tr("Use")}[info.status]

    def _act(self) -> None:
        models = self._models
        info = self._info
        if info.id in models.installs.running:
            models.installs.cancel(info.id)
        elif (verb := self._verb()) == tr("Cancel"):
            models.cancel_load()
        elif verb == tr("Retry") and info.freed:
            self.storage.download_again(info)
        else:
            act = {tr("Retry"): models.retry_backend, tr("Use"): models.use}.get(verb, models.install)
            self.storage.if_it_fits(self.storage.wanted, verb, act)

    def _ask_to_delete(self) -> None:
        info = self._info
        models = self._models
        install = models.installs.running.get(info.id)
        arrived = install.progress.done if install and install.progress else 0
        detail = tr(
            "This frees {size}. Your conversations stay.",
            size=readable_size(max(arrived, models.sizes.get(info.id, 0))),
        )
        detail += tr(" Its own folder is left as it is.") if info.folder else ""
        confirm(self.window(), tr("Delete {name}?", name=info.name), detail, tr("Delete"), lambda: models.remove(info))


def _facts(info: ModelInfo, recommendation: Recommendation | None) -> str:
    able = info.capabilities
    memory = total_memory()
    skills = [
        name
        for name, has in (
            ("pictures", able.pictures),
            ("video", able.video),
            ("guides", able.guided),
            ("thinking", able.thinking),
        )
        if has
    ]
    first = [tr("{size} download", size=readable_size(info.download_bytes)) if info.repository else _origin(info)]
    first += [tr("Licence: {licence}", licence=info.licence), ", ".join([tr("Text"), *skills])]
    if info.helper:
        return " · ".join(first[:2])
    second = tr(
        "Needs about {size} of this computer's {size2} of memory",
        size=readable_size(info.memory_bytes),
        size2=readable_size(memory),
    )
    second += tr(", which is too little") if not fits(info) else ""
    lines = [" · ".join(first), second]
    lines += [describe_speed(info, recommendation)] if recommendation else []
    lines += (
        []
        if info.tested
        else [tr("Beholder has not been tested with its real weights, so the install ends with a check")]
    )
    return "\n".join(lines)


def _origin(info: ModelInfo) -> str:
    return tr("Comes with Beholder") if info.is_bundled else tr("Local folder")
