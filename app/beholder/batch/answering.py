"""From one file to its row."""

from __future__ import annotations

import threading
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING

from beholder.batch.sheet import Row, Task
from beholder.tables import child_pointer
from beholder_engine.context.events import Answer, Decision, Structured
from beholder_engine.context.messages import Message
from beholder_engine.context.options import Options
from beholder_engine.errors import Cancelled, InputError
from beholder_engine.media.items import Media
from beholder_engine.media.reading import read_media

if TYPE_CHECKING:
    from beholder_engine import Context, Guide


def check_task(task: Task) -> Guide | None:
    """What is wrong with the question is wrong for every file, so it is refused before the first."""
    if not task.prompt.strip() and task.guide.kind in ("free", "yes_no", "pattern"):
        raise InputError("Type the question to ask about each file.")
    return task.guide.build()


def read_file(task: Task, file: str) -> list[Media] | Row:
    """The file's pictures, or the row that says why it is skipped."""
    try:
        return task.guide.framed(read_media(Path(task.folder, file), name=file))
    except InputError as error:
        return Row(file, "skipped", note=str(error))


def answer_file(
    context: Context,
    file: str,
    question: Message,
    guide: Guide | None,
    options: Options,
    cancel: threading.Event | None = None,
) -> Generator[None, None, Row]:
    """Pauses at every step, so that more urgent work can go first."""
    try:
        for event in context.ask([question], options, guide=guide, cancel=cancel):
            if isinstance(event, Answer) and event.finish_reason != "cancelled":
                return _row(file, event)
            yield
    except InputError as error:
        return Row(file, "skipped", note=str(error))
    raise Cancelled


def _row(file: str, answer: Answer) -> Row:
    result = answer.result
    note = "Cut short." if answer.finish_reason in ("length", "context_full") else ""
    if isinstance(result, Decision):
        cells = {"choice": result.choice} | ({} if result.score is None else {"score": round(result.score, 2)})
        return Row(file, "done", cells, {"choice": result.confidence}, "None of these fit." if result.none_fit else "")
    if not isinstance(result, Structured):
        return Row(file, "done", {"answer": answer.text}, note=note)
    if not result.valid:
        return Row(file, "skipped", note=f"The answer for {file} was not valid. {result.problem}")
    if not isinstance(result.value, dict):
        return Row(file, "done", {"answer": result.value}, {"answer": result.confidence[""]}, note)
    sure = {
        name: min(p for at, p in result.confidence.items() if f"{at}/".startswith(child_pointer("", name) + "/"))
        for name in result.value
    }
    return Row(file, "done", result.value, sure, note)
