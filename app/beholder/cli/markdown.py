"""`beholder markdown`"""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import beholder_engine
from beholder.cli import shared
from beholder.core.settings import load_settings
from beholder.export.converted.files import FORMATS, document_bytes
from beholder.services.conversions import load_corrections
from beholder_engine import Document, InputError, Progress, parse_pages, read_document, write_atomically

if TYPE_CHECKING:
    from beholder_engine import ConvertedPage


@click.command()
@click.argument("file")
@shared.pages_option
@click.option("--out", metavar="FILE", help="Write this file. An ending of .html, .docx or .xlsx chooses that format.")
@shared.overwrite_option
@shared.helper_option
@shared.ocr_option
@click.option("--keep-margins", is_flag=True, help="Keep running headers, footers and page numbers.")
def markdown(
    file: str, pages: str | None, out: str | None, overwrite: bool, helper: bool, ocr: bool, keep_margins: bool
) -> None:
    """Convert a picture or a document to Markdown, with its tables, formulas and figures."""
    if out and out.lower().endswith(".pdf"):
        raise InputError("For a searchable PDF, use `beholder text FILE --out x.pdf`.")
    target = None if out is None else shared.output_path(out, (*FORMATS, ".markdown", ".txt", ""), overwrite, file)
    document = read_document(file, pages=None if pages is None else parse_pages(pages))
    converter = beholder_engine.Converter(
        cache(_formula_reader) if helper else lambda: None, chat_model=cache(_chat_model), ocr=ocr
    )
    corrections = load_corrections(document.digest)
    events = (
        each if isinstance(each, Progress) else corrections.for_export(each) for each in converter.convert(document)
    )
    converted = _reported(events, document, keep_margins=keep_margins, is_saved=bool(target))
    if target:
        write_atomically(target, document_bytes(converted, target.suffix.lower(), Path(file).stem))
    else:
        for piece in beholder_engine.to_markdown(beholder_engine.join_pages(converted)):
            click.echo(piece, nl=False)


def _formula_reader() -> Any:
    settings = load_settings()
    library = settings.library()
    is_ready = shared.ready_helper(library.find(beholder_engine.Converter.HELPER_ID))
    return library.formula_reader(settings.load_options("onnx")) if is_ready else None


def _chat_model() -> Any:
    active = load_settings().library().active()
    return shared.ready_model(active.id, None, needs_sight=True) if active and active.reads_handwriting else None


def _reported(
    events: Iterable[Progress | ConvertedPage], document: Document, *, keep_margins: bool, is_saved: bool
) -> Iterator[ConvertedPage]:
    for event in events:
        if not isinstance(event, Progress):
            page = event.with_margins() if keep_margins else event
            notes = [*page.notes, *(f"Left out as a {each.reason}: {each.text}" for each in page.left_out)]
            if not is_saved and any(each.image for each in page.blocks):
                notes.append("Its figures are only in a file that is written with --out.")
            for note in notes:
                click.echo(f"{document.name}, page {page.number}: {note}", err=True)
            yield page
        elif is_saved and sys.stderr.isatty() and event.stage == "text":
            click.echo(f"Page {event.done + 1} of {event.total}\r", err=True, nl=False)
