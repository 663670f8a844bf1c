"""From one file to its row."""

from __future__ import annotations

import threading
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING

import beholder_engine
from beholder.batch.store import BatchJob, Row
from beholder.core.requests import Request, Turn, build_request
from beholder.formatting.tables import child_pointer, least_confidence
from beholder_engine import Answer, Cancelled, Decision, Document, InputError, Structured

if TYPE_CHECKING:
    from beholder_engine import Context


def check_job(job: BatchJob) -> None:
    """What is wrong with the question is wrong for every file, so it is refused before the first."""
    if not job.prompt.strip() and job.guide.kind in ("free", "yes_no", "pattern"):
        raise InputError("Type the question to ask about each file.")
    job.guide.build()


def read_file(job: BatchJob, file: str) -> Request | Row:
    """The request about a file, or the row that says why it is skipped."""
    try:
        media = beholder_engine.read_file(Path(job.folder, file), name=file)
        if isinstance(media[0], Document) and media[0].text is not None:  # such as the captions of an earlier run
            raise InputError(f"{file} is not a picture.")
        return build_request([Turn("user", [*media, job.prompt], job.guide)], job.options)
    except InputError as error:
        return Row(file, "skipped", note=str(error))


def answer_file(
    context: Context,
    file: str,
    request: Request,
    cancel: threading.Event | None = None,
) -> Generator[None, None, Row]:
    """Pauses at every step, so that more urgent work can go first."""
    try:
        for event in request.run(context, cancel):
            if isinstance(event, Answer) and event.finish_reason != "cancelled":
                return _row(file, event)
            yield
    except InputError as error:
        return Row(file, "skipped", note=str(error))
    raise Cancelled


def _row(file: str, answer: Answer) -> Row:
    result = answer.result
    note = "Cut short." if answer.finish_reason in ("length", "context_full", "repetition") else ""
    if isinstance(result, Decision):
        cells = {"choice": result.choice} | ({} if result.score is None else {"score": round(result.score, 2)})
        return Row(file, "done", cells, {"choice": result.confidence}, "None of these fit." if result.none_fit else "")
    if not isinstance(result, Structured):
        return Row(file, "done", {"answer": answer.text}, note=note)
    if not result.valid:
        return Row(file, "skipped", note=f"The answer for {file} was not valid. {result.problem}")
    if not isinstance(result.value, dict):
        return Row(file, "done", {"answer": result.value}, {"answer": result.confidence[""]}, note)
    sure = {name: least_confidence(result.confidence, child_pointer("", name)) for name in result.value}
    return Row(file, "done", result.value, sure, note)
