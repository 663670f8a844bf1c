"""`beholder batch`"""

import json
import sys
import time
from contextlib import closing
from pathlib import Path

import click

from beholder.batch.answering import answer_file, check_job, read_file
from beholder.batch.export import check_table_path, write_table
from beholder.batch.store import BatchJob, BatchStore, Row, sampling_of
from beholder.cli import shared
from beholder.core.guides import GuideSpec
from beholder.formatting.text import counted, readable_time
from beholder_engine import Detail, InputError, Options, cache_folder


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, resolve_path=True))
@click.option("--prompt", required=True, help="The question to ask about each file.")
@shared.schema_option
@shared.options_option
@shared.model_option
@shared.detail_option
@shared.backend_option
@shared.text_option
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
    read_text: bool,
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
    spec = GuideSpec.listing("choice", options) if options else GuideSpec()
    if schema:
        spec = GuideSpec("fields", json.dumps(shared.read_schema(schema)))
    job = BatchJob(
        folder,
        prompt,
        spec,
        detail,
        shared.named_model(model).id,
        sampling_of(Options(max_tokens=max_tokens, read_text=read_text)),
    )
    check_job(job)
    with closing(BatchStore(cache_folder() / "batches" / job.file_name, job)) as store:
        store.scan()
        context = shared.ready_model(job.model, backend, needs_sight=True).context()
        waiting = [row.file for row in store.rows() if row.status == "waiting"]
        started = time.monotonic()
        for done, file in enumerate(waiting, 1):
            if not isinstance(row := read_file(job, file), Row):
                row = shared.finish(answer_file(context, file, row))
            store.save_row(row)
            left = (time.monotonic() - started) / done * (len(waiting) - done)
            click.echo(
                f"{done} of {len(waiting)}: {file}" + (f" ({readable_time(left)} left)" if left else ""), err=True
            )
        rows = store.rows()
    write_table(out, job, rows)
    store.path.unlink()
    skipped = [row for row in rows if row.status == "skipped"]
    for row in skipped:
        click.echo(f"Skipped {row.file}: {row.note}", err=True)
    click.echo(f"Wrote {counted(len(rows) - len(skipped), 'row')} to {out}.", err=True)
