"""Asks where to save a conversion, and writes it off the window's thread."""

import threading
from collections.abc import Callable, Generator, Sequence
from functools import partial
from itertools import count
from pathlib import Path, PurePosixPath

from PySide6.QtWidgets import QFileDialog, QWidget

import beholder_engine
from beholder.core.output_files import check_output
from beholder.export.converted.cells import Rows
from beholder.export.converted.files import FORMATS, document_bytes, table_bytes
from beholder.export.text import counted
from beholder.ui.controllers.convert import ConvertController
from beholder.ui.controllers.convertibles import Convertible
from beholder.ui.controllers.tasks import TaskManager
from beholder.ui.translation import tr
from beholder.ui.widgets.desktop import open_file
from beholder.ui.widgets.notifications import NotificationBar
from beholder_engine import InputError, write_atomically

SAVED_AS = FORMATS | {".pdf": tr("Searchable PDF")}
_TABLE_FORMATS = {".xlsx": "Excel", ".csv": "CSV"}
Writer = Callable[[threading.Event], bytes]


class Saver:
    """The Save commands of the Convert page."""

    def __init__(self, parent: QWidget, run: ConvertController, tasks: TaskManager, notice: NotificationBar) -> None:
        self._parent = parent
        self._run = run
        self._tasks = tasks
        self._notice = notice
        self._folder = Path.home()

    def save_file(self, file: Convertible, suffix: str) -> None:
        stem = _stem(file) + " (searchable)" * (suffix == ".pdf")
        if path := self._ask(stem, {suffix: SAVED_AS[suffix]}):
            missing = 0 if suffix == ".pdf" else len(file.numbers) - len(file.pages)
            remark = tr("It lacks {pages} not yet converted.", pages=counted(missing, "page")) if missing else ""
            self._write(
                [(path, _writer(file, suffix))], partial(self._notice.tell_saved, path, remark), is_pdf=suffix == ".pdf"
            )

    def save_table(self, file: Convertible, rows: Rows) -> None:
        if path := self._ask(tr("{stem} table", stem=_stem(file)), _TABLE_FORMATS):
            self._write(
                [(path, lambda _: table_bytes(rows, path.suffix.lower()))], partial(self._notice.tell_saved, path)
            )

    def save_all(self, suffix: str) -> None:
        """Each finished file, under its own name. Nothing that is in the folder is replaced."""
        files = [each for each in self._run.files if each.is_done and not each.problem]
        if suffix == ".xlsx":
            files = [each for each in files if any(block.rows for page in each.converted() for block in page.blocks)]
        if chosen := QFileDialog.getExistingDirectory(self._parent, tr("Save all in a folder"), str(self._folder)):
            self._folder = Path(chosen)
            names = (PurePosixPath(each.name).parent / f"{_stem(each)}{suffix}" for each in files)
            jobs = [(self._folder / name, _writer(file, suffix)) for name, file in zip(names, files, strict=True)]
            message = tr(
                "Saved {files:,} of {files2} in {name}.",
                files=len(files),
                files2=counted(len(self._run.files), "file"),
                name=self._folder.name,
            )
            tell = partial(self._notice.tell, message, (tr("Show in Folder"), partial(open_file, self._folder)))
            self._write(jobs, tell, is_pdf=suffix == ".pdf", replaces=False)

    def _ask(self, stem: str, formats: dict[str, str]) -> Path | None:
        filters = {f"{name} (*{suffix})": suffix for suffix, name in formats.items()}
        first = next(iter(formats))
        file, chosen = QFileDialog.getSaveFileName(
            self._parent, tr("Save"), str(self._folder / f"{stem}{first}"), ";;".join(filters)
        )
        if not file:
            return None
        self._folder = Path(file).parent
        # The dialog has asked about replacing this very name, and about no other.
        return Path(file) if Path(file).suffix.lower() in formats else _free(Path(file + filters.get(chosen, first)))

    def _write(
        self,
        jobs: Sequence[tuple[Path, Writer]],
        tell: Callable[[], object],
        *,
        is_pdf: bool = False,
        replaces: bool = True,
    ) -> None:
        inputs = [each.path for each in self._run.files if each.path]

        def work(cancel: threading.Event) -> Generator[None, None, None]:
            for path, write in jobs:
                yield
                if replaces:  # the dialog has asked
                    check_output(path, [path.suffix.lower()], inputs=inputs, overwrite=True)
                write_atomically(path if replaces else _free(path), write(cancel))

        if is_pdf:
            self._notice.tell(tr("Making the searchable PDF…"))
        (self._tasks.text if is_pdf else self._tasks.files).stream(work, done=lambda _: tell())


def _writer(file: Convertible, suffix: str) -> Writer:
    if suffix == ".pdf":
        return partial(_searchable, file)
    pages = file.converted()
    return lambda _: document_bytes(pages, suffix, _stem(file))


def _searchable(file: Convertible, cancel: threading.Event) -> bytes:
    if not file.numbers:
        raise InputError(tr("{name} has not been opened yet.", name=file.name))
    source = file.path or file.picture(file.numbers[0])
    changed = {number: file.corrections.changed_blocks(page) for number, page in dict(file.pages).items()}
    return beholder_engine.searchable_pdf(
        source, name=file.name, pages=file.numbers, corrections=changed, cancel=cancel
    )


def _stem(file: Convertible) -> str:
    return PurePosixPath(file.name).stem


def _free(path: Path) -> Path:
    names = (path.with_stem(f"{path.stem} {number}") if number > 1 else path for number in count(1))
    return next(each for each in names if not each.exists())
