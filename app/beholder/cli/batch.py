"""`beholder batch`"""

import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import click
import filelock

from beholder.cli import shared
from beholder.core.guides import GuideSpec
from beholder.export.text import counted, readable_time
from beholder.services.batch.answering import answer_file, check_job, read_ahead
from beholder.services.batch.export import TABLE_ENDINGS, write_table
from beholder.services.batch.job import BatchJob, sampling_of
from beholder.services.batch.results import BatchResults, Row
from beholder.services.batch.runs import share_corrections
from beholder.services.batch.store import BatchStore
from beholder_engine import Detail, InputError, Options, cache_folder, data_folder


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, resolve_path=True))
@click.option("--prompt", help="The question to ask about each file. A preset needs none.")
@shared.schema_option
@shared.preset_option
@shared.evidence_option
@shared.options_option
@shared.model_option
@shared.detail_option
@shared.backend_option
@shared.text_option
@click.option(
    "--country", metavar="CODE", help="Where bills are from that do not tell, such as AU. It settles $ and dates."
)
@click.option("--max-tokens", type=int, default=Options.max_tokens, metavar="N", help="The longest answer.")
@click.option("--out", required=True, type=click.Path(path_type=Path), help="An .xlsx, .csv or .jsonl file to write.")
@shared.overwrite_option
def batch(
    folder: str,
    prompt: str | None,
    schema: str | None,
    preset: str | None,
    evidence: bool,
    options: tuple[str, ...],
    model: str | None,
    detail: Detail,
    backend: str | None,
    read_text: bool,
    country: str | None,
    max_tokens: int,
    out: Path,
    overwrite: bool,
) -> None:
    """Ask about every file in a folder. If it is interrupted, the same command goes on from there."""
    if prompt is None and preset is None:
        raise click.UsageError("Missing option '--prompt'.")
    shared.refuse_together(schema=schema or None, option=options, preset=preset)
    shared.output_path(out, TABLE_ENDINGS, overwrite)
    spec = GuideSpec.listing("choice", options) if options else shared.fields_guide(schema or None, preset)
    sampling = sampling_of(Options(max_tokens=max_tokens, read_text=read_text, country=country and country.upper()))
    job = BatchJob(folder, prompt or "", spec or GuideSpec(), detail, "", sampling)
    check_job(job)  # before a download, not after it
    job = replace(job, model=shared.named_model(model, backend).id)
    path = cache_folder() / "batches" / job.file_name
    try:
        with filelock.FileLock(path.with_suffix(".lock"), timeout=0):
            sheet = _answer_all(job, path, backend)
            write_table(out, sheet, evidence=evidence)
            path.unlink()
    except filelock.Timeout as error:
        raise InputError("The same command is running already. Wait for it to end.") from error
    skipped = [row for row in sheet.rows.values() if row.status == "skipped"]
    for row in skipped:
        click.echo(f"Skipped {row.file}: {row.note}", err=True)
    _, doubtful = sheet.tally()
    click.echo(f"Wrote {counted(len(sheet.done), 'row')} to {out}.", err=True)
    if doubtful and job.guide.kind == "fields":
        click.echo(f"{counted(doubtful, 'value')} should be checked. The column `check` says which.", err=True)


def _answer_all(job: BatchJob, path: Path, backend: str | None) -> BatchResults:
    with closing(BatchStore(path, job)) as store:
        store.scan()
        context = shared.ready_model(job.model, backend, needs_sight=True).context(store=False)
        waiting = [row.file for row in store.sheet().rows.values() if row.status == "waiting"]
        started = time.monotonic()
        for done, (file, row) in enumerate(zip(waiting, read_ahead(job, waiting), strict=True), 1):
            if not isinstance(row, Row):
                row = shared.finish(answer_file(context, file, row))
            store.save_row(row)
            left = (time.monotonic() - started) / done * (len(waiting) - done)
            click.echo(
                f"{done} of {len(waiting)}: {file}" + (f" ({readable_time(left)} left)" if left else ""), err=True
            )
        share_corrections(store, data_folder() / "batches")
        return store.sheet()
