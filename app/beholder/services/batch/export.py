"""A folder's answers as XLSX, CSV, JSON Lines, or a caption beside each picture."""

import datetime
import json
import re
from collections import Counter
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any

from beholder.core.output_files import check_output
from beholder.export.spreadsheet import xlsx_bytes
from beholder.export.tables import child_pointer, csv_lines, format_value, is_table, table_of
from beholder.services.batch.job import BatchJob
from beholder.services.batch.results import BatchResults
from beholder.services.review.columns import field_names, is_money, schema_at
from beholder.services.review.record import Record
from beholder_engine import write_atomically

TABLE_ENDINGS = (".xlsx", ".csv", ".jsonl")
_EVIDENCE = {"needs_review": False, "reason": "", "printed": None, "page": None, "box": None}


def columns(sheet: BatchResults) -> list[str]:
    """A schema's fields in its own order, filled in or not, then anything else that was answered."""
    return list(dict.fromkeys([*field_names(sheet.schema), *(name for row in sheet.done for name in row.cells)]))


def write_table(path: Path, sheet: BatchResults, *, evidence: bool = False) -> None:
    """Fields come with their doubts, as `check`. With `evidence`, JSON Lines gains an object of that name too."""
    check_output(path, TABLE_ENDINGS, overwrite=True)
    if path.suffix.lower() == ".xlsx":
        write_atomically(path, xlsx_bytes(_workbook(sheet)))
        return
    is_csv = path.suffix.lower() == ".csv"
    names = columns(sheet)
    has_check = evidence or bool(sheet.schema) or any(sheet.record(row.name).doubtful for row in sheet.done)
    has_evidence = evidence and not is_csv
    header = _header(names, "confidence", "note", *["check"] * has_check, *["evidence"] * has_evidence)
    table = []
    for row in sheet.done:
        record = sheet.record(row.name)
        sure = sheet.least_confidence(row.name)
        values = record.values if is_csv else record.valid_values
        line = [row.file, *map(values.get, names), None if sure is None else round(sure, 3), row.note]
        table.append(line + [record.describe_doubts()] * has_check + ([evidence_of(record)] if has_evidence else []))
    if is_csv:
        content = "".join(csv_lines([header, *table])).encode("utf-8-sig", "replace")  # Excel needs the signature
    else:
        lines = (json.dumps(dict(zip(header, each, strict=True)), ensure_ascii=False) + "\n" for each in table)
        content = "".join(lines).encode(errors="replace")
    write_atomically(path, content)


def evidence_of(record: Record, pointer: str = "") -> dict[str, Any]:
    """By field. A field that holds others has theirs too: a table's as `rows`, and an object's as `fields`."""
    found = {}
    value = record.value_at(pointer)
    for name, each in value.items() if isinstance(value, dict) else ():
        at = child_pointer(pointer, name)
        own = {key: record.evidence.get(at, {}).get(key, usual) for key, usual in _EVIDENCE.items()}
        found[name] = own | {"needs_review": bool(record.doubts(at)), "reason": " ".join(record.doubts(at))}
        if is_table(each):
            found[name]["rows"] = [evidence_of(record, f"{at}/{number}") for number in range(len(each))]
        elif isinstance(each, dict):
            found[name]["fields"] = evidence_of(record, at)
    return found


def captions(job: BatchJob, sheet: BatchResults) -> dict[Path, str]:
    """photo.txt for photo.jpg. Where two pictures would share a caption file, each keeps its own ending too."""
    done = {Path(job.folder, row.file): sheet.record(row.name).values for row in sheet.done if row.bill <= 1}
    claims = Counter(str(path.with_suffix(".txt")).casefold() for path in done)
    found = {}
    for path, values in done.items():
        target = path.with_suffix(".txt")
        if claims[str(target).casefold()] > 1 or target == path:
            target = path.with_name(f"{path.name}.txt")
        lines = (f"{name}: " * (len(values) > 1) + format_value(value) for name, value in values.items())
        found[target] = "\n".join(lines) + "\n"
    return found


def write_captions(texts: dict[Path, str]) -> None:
    for path, text in texts.items():
        write_atomically(path, text.encode(errors="replace"))


def _header(names: list[str], *after: str) -> list[str]:
    return ["file", *(f"answer.{name}" if name in ("file", *after) else name for name in names), *after]


def _workbook(sheet: BatchResults) -> dict[str, list[list[Any]]]:
    """One row for each file, and a further sheet for each field that is a table."""
    records = {row.name: sheet.record(row.name) for row in sheet.done}
    names = columns(sheet)
    tables = [
        name
        for name in names
        if "properties" in schema_at(sheet.schema, f"{child_pointer('', name)}/0")
        or any(is_table(record.values.get(name)) for record in records.values())
    ]
    plain = [name for name in names if name not in tables]
    book: dict[str, list[list[Any]]] = {"Files": [_header(plain, "check", "note")]}
    for file, row in sheet.rows.items():
        if row.status != "waiting":
            record = sheet.record(file)
            cells = (_typed(record, child_pointer("", name)) for name in plain)
            book["Files"].append([row.file, *cells, record.describe_doubts() or None, row.note or None])
    for name in tables:
        book[name if name.casefold() != "files" else f"answer.{name}"] = _table_sheet(sheet, records, name)
    return book


def _table_sheet(sheet: BatchResults, records: dict[str, Record], name: str) -> list[list[Any]]:
    at = child_pointer("", name)
    held = {file: record.values[name] for file, record in records.items() if is_table(record.values.get(name))}
    found, every_row = table_of([row for rows in held.values() for row in rows])
    named = list(dict.fromkeys([*schema_at(sheet.schema, f"{at}/0").get("properties", {}), *found]))
    steps = named or [str(number) for number in range(max(map(len, every_row), default=0))]
    lines: list[list[Any]] = [_header(named or [f"column {int(step) + 1}" for step in steps], "check")]
    for file, rows in held.items():
        for row in (f"{at}/{number}" for number in range(len(rows))):
            cells = (_typed(records[file], child_pointer(row, step)) for step in steps)
            lines.append([file, *cells, " ".join(records[file].doubts(row)) or None])
    return lines


def _typed(record: Record, pointer: str) -> Any:
    value = record.value_at(pointer)
    column = schema_at(record.schema, pointer)
    if is_money(column) and isinstance(value, int | float):
        return Decimal(str(value)) + Decimal("0.00")
    is_parsed = record.evidence.get(pointer, {}).get("printed") not in (None, value)
    if (column.get("format") == "date" or is_parsed) and re.fullmatch(r"(19|2\d)\d\d-\d\d-\d\d", str(value)):
        with suppress(ValueError):
            return datetime.date.fromisoformat(value)
    return value
