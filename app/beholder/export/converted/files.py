"""A conversion's bytes, for each kind of file that it can be saved as."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import beholder_engine
from beholder.export.converted.cells import Rows, merged_rows, printed_rows, typed_rows
from beholder.export.converted.web import html_document
from beholder.export.spreadsheet import xlsx_bytes
from beholder.export.tables import csv_lines
from beholder_engine import InputError

if TYPE_CHECKING:
    from beholder_engine import ConvertedPage

FORMATS = {".md": "Markdown", ".html": "HTML", ".docx": "Word", ".xlsx": "Excel (tables only)"}


def markdown_of(pages: Iterable[ConvertedPage]) -> str:
    return "".join(beholder_engine.to_markdown(beholder_engine.join_pages(pages)))


def document_bytes(pages: Iterable[ConvertedPage], suffix: str, title: str) -> bytes:
    """Markdown, unless `suffix` is another of `FORMATS`."""
    blocks = beholder_engine.join_pages(pages)
    if suffix == ".docx":
        from beholder.export.converted.word import word_bytes  # not at launch

        return word_bytes(blocks, title)
    if suffix == ".xlsx":
        if not (tables := [block for block in blocks if block.kind == "table"]):
            raise InputError(f"No table was found in {title}.")
        named = {f"Table {number}": each for number, each in enumerate(tables, 1)}
        sheets = {name: typed_rows(merged_rows(each)) for name, each in named.items()}
        return xlsx_bytes(sheets, {name: each.merges for name, each in named.items()})
    pieces = beholder_engine.to_markdown(blocks, embed_figures=True)
    text = html_document(blocks, title) if suffix == ".html" else "".join(pieces)
    return text.encode(errors="replace")


def table_bytes(rows: Rows, suffix: str) -> bytes:
    """XLSX, unless `suffix` is ".csv"."""
    if suffix == ".csv":
        return "".join(csv_lines(printed_rows(rows))).encode("utf-8-sig", errors="replace")
    return xlsx_bytes({"Table": typed_rows(rows)})
