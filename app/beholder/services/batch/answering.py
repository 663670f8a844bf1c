"""From one file to its row."""

from __future__ import annotations

import threading
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import beholder_engine
from beholder.export.tables import child_pointer, least_confidence
from beholder.export.text import describe_bill, describe_not_found
from beholder.services.batch.job import BatchJob
from beholder.services.batch.results import Row
from beholder.services.requests import Request, Turn, build_request
from beholder.services.review.columns import ANSWER, DateOrder
from beholder.services.review.record import DOUBTFUL, Evidence, fields_of_result
from beholder_engine import Answer, Cancelled, Decision, InputError, Structured

if TYPE_CHECKING:
    from beholder_engine import Context

_OUTPUTS = (".txt", ".csv", ".xlsx", ".md", ".log", ".tsv")  # such as the captions and tables of an earlier run


def check_job(job: BatchJob) -> None:
    """What is wrong with the question is wrong for every file, so it is refused before the first."""
    if not job.prompt.strip() and job.guide.kind in ("free", "yes_no", "pattern"):
        raise InputError("Type the question to ask about each file.")
    job.guide.build()


@dataclass(frozen=True)
class FileRequest:
    """The request about one file, and the name of that file's content."""

    request: Request
    digest: str


def read_file(job: BatchJob, file: str, date_order: DateOrder | None = None) -> FileRequest | Row:
    """The request about a file, or the row that says why it is skipped."""
    try:
        media = beholder_engine.read_file(Path(job.folder, file), name=file)
        if file.lower().endswith(_OUTPUTS):
            raise InputError(f"{file} is not a picture or a document.")
        turn = Turn("user", [*media, job.prompt], job.guide)
        return FileRequest(build_request([turn], replace(job.options, date_order=date_order)), media[0].digest)
    except InputError as error:
        return Row(file, "skipped", note=str(error))


def read_ahead(job: BatchJob, files: Sequence[str]) -> Iterator[FileRequest | Row]:
    """`read_file` for each in turn. The next is decoded while the caller answers this one."""
    with ThreadPoolExecutor(1, "read ahead") as pool:
        upcoming = [pool.submit(read_file, job, file) for file in files[:1]]
        for index in range(1, len(files) + 1):
            found = upcoming[0].result()
            upcoming = [pool.submit(read_file, job, file) for file in files[index : index + 1]]
            yield found


def answer_file(
    context: Context,
    file: str,
    asked: FileRequest,
    cancel: threading.Event | None = None,
) -> Generator[None, None, Row]:
    """Pauses at every step, so that more urgent work can go first."""
    try:
        for event in asked.request.run(context, cancel):
            if isinstance(event, Answer) and event.finish_reason != "cancelled":
                return replace(_row(file, event), digest=asked.digest)
            yield
    except InputError as error:
        return Row(file, "skipped", note=str(error))
    raise Cancelled


def _row(file: str, answer: Answer) -> Row:
    result = answer.result
    note = "Cut short." if answer.finish_reason in ("length", "context_full", "repetition") else ""
    if isinstance(result, Decision):
        cells = {"choice": result.choice} | ({} if result.score is None else {"score": round(result.score, 2)})
        note = "None of these fit." if result.none_fit else ""
        return Row(file, "done", cells, {"choice": result.confidence}, note, _doubt_of(result))
    if not isinstance(result, Structured):
        return Row(file, "done", {ANSWER: answer.text}, note=note, evidence=_evidence_of(answer))
    if not result.valid:
        return Row(file, "skipped", note=f"The answer for {file} was not valid. {result.problem}")
    if not result.others:
        return Row(file, "done", **_fields(result), note=" ".join([note, *answer.notes]).strip())
    bills = [result, *result.others]
    rows: Iterator[dict[str, Any]] = (
        _fields(each)
        | {"bill": number, "pages": list(each.pages), "note": describe_bill(number, len(bills), each.pages)}
        for number, each in enumerate(bills, 1)
    )
    return Row(file, "done", **next(rows), others=list(rows))


def _fields(result: Structured) -> dict[str, Any]:
    cells, evidence = fields_of_result(asdict(result))
    is_object = isinstance(result.value, dict)
    sure = {name: least_confidence(result.confidence, child_pointer("", name) * is_object) for name in cells}
    return {"cells": cells, "confidence": sure, "evidence": evidence}


def _doubt_of(decision: Decision) -> dict[str, Evidence]:
    others = {name: each for name, each in decision.probabilities.items() if name != decision.choice}
    if not decision.none_fit and decision.confidence >= DOUBTFUL:
        return {}
    rival = max(others, key=others.__getitem__)
    reason = "None of the options fits." if decision.none_fit else f"The model was unsure: it may be “{rival}”."
    return {"/choice": {"needs_review": True, "reason": reason}}


def _evidence_of(answer: Answer) -> dict[str, Evidence]:
    places = [{"printed": each.text, "page": each.page, "box": each.box} for each in answer.sources[:1]]
    doubt = {"needs_review": True, "reason": describe_not_found(answer.not_found)} if answer.not_found else {}
    return {f"/{ANSWER}": next(iter(places), {}) | doubt}
