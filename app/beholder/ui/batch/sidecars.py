"""Offers to write a folder run's answers to XMP sidecars."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QWidget

from beholder.export.text import counted
from beholder.ui.controllers.batch import BatchController
from beholder.ui.controllers.tasks import TaskQueue
from beholder.ui.translation import tr
from beholder.ui.widgets.controls import confirm
from beholder.ui.widgets.desktop import displayable
from beholder_engine import InputError


def offer_sidecars(parent: QWidget, run: BatchController, files: TaskQueue, tell: Callable[[str], object]) -> None:
    # Not at launch: it brings in minidom.
    from beholder.services.batch.sidecars import Labels, Written, labels_of, write_sidecars

    if not run.store:
        return
    job = run.store.job
    sheet = run.sheet.copy()

    def gather() -> list[Labels]:
        answers = ((Path(job.folder, row.file), sheet.record(row.name).values) for row in sheet.done)
        if found := [each for path, values in answers if (each := labels_of(path, values, job.guide.kind))]:
            return found
        raise InputError(
            tr("These answers hold no captions or tags. Ask in free text, with a choice, or for Alt text and tags.")
        )

    def ask(labelled: list[Labels]) -> None:
        question = tr("Write a sidecar beside {pictures}?", pictures=counted(len(labelled), "picture"))
        detail = tr(
            "The pictures are not touched. A sidecar that exists keeps all that it has, and gains the new tags."
        )
        confirm(parent, question, detail, tr("Write"), lambda: files.run(lambda: write_sidecars(labelled), report))

    def report(written: Written) -> None:
        parts = [tr("Wrote {sidecars}.", sidecars=counted(written.changed, "sidecar"))]
        if written.kept_captions:
            parts.append(tr("Kept {captions} written earlier.", captions=counted(written.kept_captions, "caption")))
        if written.problems:
            parts.append(
                tr(
                    "{problems:,} could not be written. {value}",
                    problems=len(written.problems),
                    value=written.problems[0],
                )
            )
        tell(displayable(" ".join(parts)))

    files.run(gather, ask)
