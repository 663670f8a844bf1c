"""`beholder text`"""

import json
from collections.abc import Iterator

import click

import beholder_engine
from beholder.cli import shared
from beholder.export.records import page_record
from beholder.export.text import UNREADABLE
from beholder_engine import Document, InputError, PageText, parse_pages, read_document, write_atomically


@click.command()
@click.argument("file")
@shared.pages_option
@click.option("--out", metavar="FILE", help="Write this file. An ending of .pdf makes a searchable PDF.")
@shared.overwrite_option
@shared.json_option
@shared.ocr_option
def text(file: str, pages: str | None, out: str | None, overwrite: bool, as_json: bool, ocr: bool) -> None:
    """Print the text on a picture or in a document, or make it a searchable PDF. No model is needed."""
    chosen = None if pages is None else parse_pages(pages)
    target = None if out is None else shared.output_path(out, (".txt", ".md", ".json", ".pdf", ""), overwrite, file)
    as_json = as_json or bool(target and target.suffix.lower() == ".json")
    document = read_document(file, pages=chosen)
    if target and target.suffix.lower() == ".pdf":
        if as_json or ocr:
            raise InputError("A searchable PDF cannot be written with --json or --ocr.")
        write_atomically(target, beholder_engine.searchable_pdf(file, pages=chosen))
        for _ in _pages(document, ocr):  # for their warnings; they have been read already
            pass
    elif target:
        write_atomically(target, "".join(_pieces(document, as_json, ocr)).encode(errors="replace"))
    else:
        for piece in _pieces(document, as_json, ocr):
            click.echo(piece, nl=False)


def _pieces(document: Document, as_json: bool, ocr: bool) -> Iterator[str]:
    if document.picture is None:
        record = {"file": document.name, "page": 1, "text": document.text, "lines": [], "codes": []}
        yield f"{json.dumps([record], ensure_ascii=False) if as_json else document.text}\n"
    elif as_json:
        records = [
            {"file": document.name, "page": number, **page_record(page)} for number, page in _pages(document, ocr)
        ]
        yield f"{json.dumps(records, ensure_ascii=False)}\n"
    else:
        for number, page in _pages(document, ocr):
            if page.transcript:
                yield page.transcript + "\n" * (1 + (number != document.pages[-1]))


def _pages(document: Document, ocr: bool) -> Iterator[tuple[int, PageText]]:
    assert document.picture is not None
    for number in document.pages:
        picture = document.picture(number)
        page = beholder_engine.read_text(picture, ocr=ocr)
        if page.hidden:
            click.echo(f"{picture.name}: {page.hidden} of its words cannot be seen, and are left out.", err=True)
        if page.is_partly_unreadable or (page.unreadable and len(page.lines) < 3):
            click.echo(f"{picture.name}: {UNREADABLE}", err=True)
        elif not page.transcript:
            click.echo(f"{picture.name} has no text.", err=True)
        yield number, page
