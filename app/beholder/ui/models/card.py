"""One model: what it is, and what can be done with it now."""

from PySide6.QtWidgets import QFrame

from beholder.ui.controls import Button, IconButton, column, confirm, label, progress_bar, row
from beholder.ui.models.keeper import ModelKeeper
from beholder.wording import describe_flaw, describe_install
from beholder_engine.files import readable_size
from beholder_engine.models.catalogue import ModelInfo


class ModelCard(QFrame):
    def __init__(self, keeper: ModelKeeper, info: ModelInfo, *, prominent: bool = False) -> None:
        super().__init__()
        self.setObjectName("card")
        self._keeper, self._info = keeper, info
        self._badge, self._status = label("Active", "badge"), label(role="small", wrap=True)
        self._problem, self._bar = label(role="problem", wrap=True), progress_bar(f"Installing {info.name}")
        self.action = Button("Install", self._act, "primary" if prominent else "")
        self.delete = IconButton("delete", f"Delete {info.name}", self._ask_to_delete)
        self._badge.setFixedHeight(20)
        heading = row(label(info.name, "heading"), self._badge, None, self.action, self.delete)
        about = [label(info.summary or info.id, wrap=True), label(_facts(info), "small", wrap=True)]
        self.setLayout(
            column(heading, *about, self._bar, self._status, self._problem, spacing=6, margins=(18, 12, 12, 14))
        )
        keeper.changed.connect(self._show)
        keeper.progressed.connect(self._show)
        self._show()

    def _show(self) -> None:
        keeper = self._keeper
        self._info = info = next((each for each in keeper.models if each.id == self._info.id), self._info)
        install, active = (
            keeper.installs.running.get(info.id),
            keeper.active is not None and keeper.active.id == info.id,
        )
        verb = (
            "Cancel" if install else {"available": "Install", "unfinished": "Resume", "installed": "Use"}[info.status]
        )
        if verb != self.action.text():
            self.action.set_text(verb)
        self.action.setAccessibleName(f"{verb} {info.name}")
        self.action.setVisible(not active)
        self._badge.setVisible(active)
        self.delete.setVisible(info.status != "available" or install is not None)
        status = keeper.running_on if active else "Unfinished" if info.status == "unfinished" else ""
        status = "Loading…" if keeper.loading == info.id else status
        if install:
            status = describe_install(install.progress) if install.progress else "Starting…"
            self._bar.setValue(1000 * install.progress.done // install.progress.total if install.progress else 0)
        self._bar.setVisible(install is not None)
        for widget, text in (
            (self._status, status),
            (self._problem, keeper.problems.get(info.id) or describe_flaw(info)),
        ):
            widget.setText(text)
            widget.setVisible(bool(text))

    def _act(self) -> None:
        if self._info.id in self._keeper.installs.running:
            self._keeper.installs.cancel(self._info.id)
        elif self._info.installed:
            self._keeper.use(self._info)
        else:
            self._keeper.install(self._info)

    def _ask_to_delete(self) -> None:
        info, keeper = self._info, self._keeper
        install = keeper.installs.running.get(info.id)
        arrived = install.progress.done if install and install.progress else 0
        detail = f"This frees {readable_size(max(arrived, keeper.sizes.get(info.id, 0)))}. Your conversations stay."
        detail += " Its own folder is left as it is." if info.folder else ""
        confirm(self.window(), f"Delete {info.name}?", detail, "Delete", lambda: keeper.remove(info))


def _facts(info: ModelInfo) -> str:
    import psutil  # kept out of the launch

    able, memory = info.capabilities, psutil.virtual_memory().total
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
    first = [f"{readable_size(info.download_bytes)} download" if info.repository else "Local folder"]
    first += [f"Licence: {info.licence}", ", ".join(["Text", *skills])]
    second = f"Needs about {readable_size(info.memory_bytes)} of this computer's {readable_size(memory)} of memory"
    second += ", which is too little" if info.memory_bytes > 0.8 * memory else ""
    return " · ".join(first) + f"\n{second}" + ("" if info.tested else " · Not yet run on its real weights")
