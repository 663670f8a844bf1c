"""`beholder decide`"""

import json
from dataclasses import asdict

import click

from beholder.cli import shared
from beholder_engine.context.events import Answer, Decision
from beholder_engine.context.messages import Message
from beholder_engine.context.options import Detail, Options


@click.command()
@shared.question_options
@shared.options_option
@shared.json_option
@click.argument("question")
def decide(
    files: tuple[str, ...],
    pages: str | None,
    model: str | None,
    detail: Detail,
    backend: str | None,
    options: tuple[str, ...],
    as_json: bool,
    question: str,
) -> None:
    """Choose one of the options, or with none answer yes or no."""
    from beholder_engine import Choice, YesNo

    guide, media = Choice(options) if options else YesNo(), shared.read_files(files, pages)
    context = shared.ready_model(model, backend, needs_sight=bool(media)).context(shared.CONVERSATION)
    *_, answer = context.ask([Message("user", *media, question)], Options(detail=detail), guide=guide)
    assert isinstance(answer, Answer) and isinstance(answer.result, Decision)
    if as_json:
        record = {name: value for name, value in asdict(answer.result).items() if name != "score"}
        click.echo(json.dumps(record, ensure_ascii=False))
        return
    click.echo(answer.text)
    for option, probability in sorted(answer.result.probabilities.items(), key=lambda item: -item[1]):
        click.echo(f"{probability:7.1%}  {option}", err=True)
