"""`beholder batch`"""

import json
import sys
import time
from contextlib import closing
from pathlib import Path

import click

from beholder.batch.answering import answer_file, check_task, read_file
from beholder.batch.export import check_table_path, write_table
from beholder.batch.sheet import Row, Sheet, Task
from beholder.cli import shared
from beholder.guides import GuideSpec, join_options
from beholder.wording import counted, readable_time
from beholder_engine.context.messages import Message
from beholder_engine.context.options import Detail, Options
from beholder_engine.errors import InputError
from beholder_engine.folders import cache_folder


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, resolve_path=True))
@click.option("--prompt", required=True, help="The question to ask about each file.")
@shared.schema_option
@shared.options_option
@shared.model_option
@shared.detail_option
@shared.backend_option
@click.option("--max-tokens", type=int, default=Options.max_tokens, metavar="N", help="The longest answer.")
@click.option("--out", required=True, type=click.Path(path_type=Path), help="A .csv or .jsonl file to write.")
@click.option("--overwrite", is_flag=True, help="Replace that file without asking.")
def batch(
    folder: str,
    prompt: str,
    schema: str | None,
    options: tuple[str, ...],
    model: str | None,
    detail: Detail,
    backend: str | None,
    max_tokens: int,
    out: Path,
    overwrite: bool,
) -> None:
    """Ask about every file in a folder. If it is interrupted, the same command goes on from there."""
    if schema and options:
        raise InputError("Give --schema or --option, not both.")
    check_table_path(out)
    if out.exists() and not (overwrite or (sys.stdin.isatty() and click.confirm(f"Replace {out}?", err=True))):
        raise InputError(f"{out} exists already. Choose another name, or add --overwrite.")
    spec = GuideSpec("choice", join_options(list(options))) if options else GuideSpec()
    if schema:
        spec = GuideSpec("fields", json.dumps(shared.read_schema(schema)))
    task, how = (
        Task(folder, prompt, spec, detail, shared.named_model(model).id),
        Options(detail=spec.detail(detail), max_tokens=max_tokens),
    )
    guide = check_task(task)
    with closing(Sheet(cache_folder() / "batches" / task.file_name, task)) as sheet:
        sheet.scan()
        context = shared.ready_model(task.model, backend, needs_sight=True).context()
        waiting, started = [row.file for row in sheet.rows() if row.status == "waiting"], time.monotonic()
        for done, file in enumerate(waiting, 1):
            if not isinstance(row := read_file(task, file), Row):
                row = shared.finish(answer_file(context, file, Message("user", *row, prompt), guide, how))
            sheet.store(row)
            left = (time.monotonic() - started) / done * (len(waiting) - done)
            click.echo(
                f"{done} of {len(waiting)}: {file}" + (f" ({readable_time(left)} left)" if left else ""), err=True
            )
        rows = sheet.rows()
    write_table(out, task, rows)
    sheet.path.unlink()
    skipped = [row for row in rows if row.status == "skipped"]
    for row in skipped:
        click.echo(f"Skipped {row.file}: {row.note}", err=True)
    click.echo(f"Wrote {counted(len(rows) - len(skipped), 'row')} to {out}.", err=True)
