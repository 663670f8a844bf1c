"""A folder's answers as CSV, JSON Lines, or a caption beside each picture."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from beholder.batch.store import BatchJob, Row
from beholder.formatting.tables import csv_lines, format_value
from beholder_engine import InputError, write_atomically

_OWN_COLUMNS = ("file", "confidence", "note")


def columns(job: BatchJob, rows: Sequence[Row]) -> list[str]:
    """A schema's fields in its own order, filled in or not, then anything else that was answered."""
    named = json.loads(job.guide.source).get("properties", {}) if job.guide.kind == "fields" else {}
    return list(dict.fromkeys([*named, *(name for row in rows for name in row.cells)]))


def check_table_path(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".jsonl"):
        raise InputError(f"{path.name} should end in .csv or .jsonl.")
    if not path.absolute().parent.is_dir() or path.is_dir():
        raise InputError(f"{path} cannot be written: it is a folder, or its folder does not exist.")


def write_table(path: Path, job: BatchJob, rows: Sequence[Row]) -> None:
    check_table_path(path)
    names = columns(job, rows)
    header = ["file", *(f"answer.{name}" if name in _OWN_COLUMNS else name for name in names), "confidence", "note"]
    table = [_values(row, names) for row in rows if row.status == "done"]
    if path.suffix.lower() == ".csv":
        content = "".join(csv_lines([header, *table])).encode("utf-8-sig", "replace")  # Excel needs the signature
    else:
        lines = (json.dumps(dict(zip(header, each, strict=True)), ensure_ascii=False) + "\n" for each in table)
        content = "".join(lines).encode(errors="replace")
    write_atomically(path, content)


def captions(job: BatchJob, rows: Sequence[Row]) -> dict[Path, str]:
    """photo.txt for photo.jpg. Where two pictures would share a caption file, each keeps its own ending too."""
    done = {Path(job.folder, row.file): row for row in rows if row.status == "done"}
    claims = Counter(str(path.with_suffix(".txt")).casefold() for path in done)
    found = {}
    for path, row in done.items():
        target = path.with_suffix(".txt")
        if claims[str(target).casefold()] > 1 or target == path:
            target = path.with_name(f"{path.name}.txt")
        lines = (
            format_value(value) if len(row.cells) == 1 else f"{name}: {format_value(value)}"
            for name, value in row.cells.items()
        )
        found[target] = "\n".join(lines) + "\n"
    return found


def write_captions(texts: dict[Path, str]) -> None:
    for path, text in texts.items():
        write_atomically(path, text.encode(errors="replace"))


def _values(row: Row, names: list[str]) -> list[Any]:
    sure = row.least_confidence
    return [row.file, *(row.cells.get(name) for name in names), None if sure is None else round(sure, 3), row.note]
