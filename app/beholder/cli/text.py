"""`beholder text`"""

import json

import click

import beholder_engine
from beholder.cli import shared
from beholder.formatting.records import page_record
from beholder.formatting.text import UNREADABLE
from beholder_engine import parse_pages, read_document


@click.command()
@click.argument("file")
@shared.pages_option
@shared.json_option
def text(file: str, pages: str | None, as_json: bool) -> None:
    """Print the text on a picture or in a document. No model is needed."""
    document = read_document(file, pages=None if pages is None else parse_pages(pages))
    if document.picture is None:
        record = {"file": document.name, "page": 1, "text": document.text, "lines": [], "codes": []}
        click.echo(json.dumps([record], ensure_ascii=False) if as_json else document.text)
        return
    records = []
    for number in document.pages:
        picture = document.picture(number)
        page = beholder_engine.read_text(picture)
        if page.is_partly_unreadable:
            click.echo(f"{picture.name}: {UNREADABLE}", err=True)
        elif not page.transcript:
            click.echo(f"{picture.name} has no text.", err=True)
        if as_json:
            records.append({"file": document.name, "page": number, **page_record(page)})
        elif page.transcript:
            click.echo(page.transcript + "\n" * (number != document.pages[-1]))
    if as_json:
        click.echo(json.dumps(records, ensure_ascii=False))
