"""Options and steps that several commands have in common."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Collection, Generator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

import click

from beholder.core.guides import GuideSpec, find_guide
from beholder.core.memory_fit import at_best_precision
from beholder.core.output_files import check_output
from beholder.core.settings import Settings, load_settings
from beholder.export.models import describe_next_best, describe_shortage
from beholder.export.text import describe_flaw, describe_install, readable_size
from beholder.services.requests import Turn
from beholder_engine import (
    DETAILS,
    Document,
    InputError,
    InstallProgress,
    Library,
    LoadOptions,
    Media,
    ModelError,
    ModelInfo,
    data_folder,
    parse_pages,
    read_file,
)

if TYPE_CHECKING:
    from beholder_engine import Context, Model

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., object])
_RUNNING = "beholder.running"

files_option = click.option(
    "-i", "--image", "files", multiple=True, metavar="FILE", help="A picture, a clip or a document."
)
pages_option = click.option("--pages", metavar="LIST", help="Which pages, slides or sheets, such as 1,3-5.")
model_option = click.option("--model", metavar="ID_OR_FOLDER", help="By default, the active model.")
detail_option = click.option(
    "--detail", type=click.Choice(DETAILS, case_sensitive=False), default="auto", help="How closely to look."
)
schema_option = click.option("--schema", metavar="FILE", help="A JSON Schema that the answer must fit.")
preset_option = click.option("--preset", metavar="NAME", help="Fields to fill in: receipt, invoice, or a saved guide.")
evidence_option = click.option(
    "--evidence", is_flag=True, help="Say where each field is printed, and whether it should be checked."
)
options_option = click.option("--option", "options", multiple=True, metavar="A", help="One of the possible answers.")
text_option = click.option(
    "--text/--no-text", "read_text", default=True, help="Read the print, search documents and look closer."
)
helper_option = click.option("--helper/--no-helper", default=True, help="Install a helper model when it is needed.")
ocr_option = click.option("--ocr", is_flag=True, help="Read a PDF by OCR, whatever text it holds.")
overwrite_option = click.option("--overwrite", is_flag=True, help="Replace --out without asking, if it exists.")
store_option = click.option("--store", is_flag=True, help="Keep the work in the cache, to speed up later questions.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def backend_option(command: F) -> F:
    """With the other options on how a model runs, which `load_options` picks up."""

    def keep(context: click.Context, parameter: click.Parameter, value: str | None) -> None:
        if value is not None:
            context.meta.setdefault(_RUNNING, {})[parameter.name] = value

    for flag, values, text in (
        ("--variant", ["auto", "sequential", "pipelined", "static"], "Of Core ML. By default, as in the settings."),
        ("--precision", ["int8", "int4"], "8-bit or 4-bit weights. By default, as the model was installed."),
    ):
        command = click.option(flag, type=click.Choice(values), expose_value=False, callback=keep, help=text)(command)
    return click.option("--backend", metavar="NAME", help="By default, the one in the settings.")(command)


def load_options(settings: Settings, backend: str | None) -> LoadOptions:
    return settings.load_options(backend, **click.get_current_context().meta.get(_RUNNING, {}))


def question_options(command: F) -> F:
    """What to look at, how closely, and with which model."""
    for option in (text_option, backend_option, detail_option, model_option, pages_option, files_option):
        command = option(command)
    return command


def read_files(files: Sequence[str], pages: str | None) -> list[Media | Document]:
    chosen = None if pages is None else parse_pages(pages)
    return [part for file in files for part in read_file(file, pages=chosen)]


def read_schema(file: str) -> dict[str, Any]:
    from beholder_engine import parse_schema

    try:
        return parse_schema(Path(file).read_bytes(), file)
    except OSError as error:
        raise InputError(f"{file} cannot be opened: {error.strerror}.") from error


def fields_guide(schema: str | None, preset: str | None) -> GuideSpec | None:
    if preset is not None:
        return find_guide(data_folder(), preset)
    return None if schema is None else GuideSpec("fields", json.dumps(read_schema(schema)))


def refuse_together(**given: object) -> None:
    """Of these options, at most one may be given."""
    if len(names := [f"--{name}" for name, value in given.items() if value not in (None, ())]) > 1:
        raise InputError(f"Give {names[0]} or {names[1]}, not both.")


def output_path(out: str | Path, endings: Collection[str], overwrite: bool, source: str | None = None) -> Path:
    """Checked before the work, not after it. At a terminal, the user is asked before a file is replaced."""
    path = check_output(Path(out), endings, inputs=[Path(source)] if source else [], overwrite=True)
    overwrite = overwrite or (path.exists() and sys.stdin.isatty() and click.confirm(f"Replace {out}?", err=True))
    return check_output(path, endings, overwrite=overwrite)


def one_off_context(model: Model, store: bool) -> Context:
    """With `store`, a second question about the same picture reuses the first one's work."""
    return model.context("command line", store=store)


def question(files: Sequence[str], pages: str | None, text: str, guide: GuideSpec) -> Turn:
    return Turn("user", [*read_files(files, pages), text], guide)


def finish(steps: Generator[object, None, T]) -> T:
    while True:
        try:
            next(steps)
        except StopIteration as end:
            return cast(T, end.value)


def named_model(name: str | None, backend: str | None) -> ModelInfo:
    """With no name and no active model, this installs the best for this computer that can be downloaded."""
    settings = load_settings()
    library = settings.library()
    if info := library.active() if name is None else library.find(name):
        return info
    first = library.recommend().best
    if not (best := library.recommend(ask_hub=True).best):
        raise ModelError("No model is installed, and none can be had. See: beholder models list")
    if first and first.id != best.id:
        click.echo(f"{first.name} is best for this computer, but Hugging Face refuses to send it.", err=True, nl=False)
        click.echo(f" {describe_next_best(best)}", err=True)
    question = f"No model is installed. Download {best.name} ({readable_size(best.download_bytes)})?"
    if sys.stdin.isatty() and not click.confirm(question, default=True, err=True):
        raise InputError("Choose one from `beholder models list`, and run: beholder models install ID")
    if (installed := install_with_progress(library, best, load_options(settings, backend))).flaw:
        raise ModelError("Run this command again to get the next best model.")
    return installed


def command_to_get(info: ModelInfo) -> str:
    return f"beholder models {'use' if info.installed else 'install'} {info.id}"


def ready_model(name: str | None, backend: str | None, *, needs_sight: bool) -> Model:
    """Load a model, installing it first if it is missing."""
    settings = load_settings()
    library = settings.library()
    options = load_options(settings, backend)
    library.check_backend(options)
    info = named_model(name, backend)
    if needs_sight and not info.capabilities.pictures:  # before a download, not after it
        raise InputError(f"{info.name} reads text only and cannot see pictures. Choose a model that can.")
    model = library.load(install_with_progress(library, info, options).id, options)
    if model.backend_note and options.backend != "auto":
        click.echo(model.backend_note, err=True)
    return model


def ready_helper(info: ModelInfo) -> bool:
    """Install a helper if it is missing. With no network, the work is still worth doing without it."""
    settings = load_settings()
    try:
        return install_with_progress(settings.library(), info, settings.load_options("onnx")).installed
    except ModelError as error:
        click.echo(error, err=True)
        return False


def ready_document_helpers(turn: Turn, model: Model) -> None:
    """For a question about a document, or about a page of one."""
    if any(isinstance(part, Document) or getattr(part, "pdf", None) for part in turn.parts):
        library = load_settings().library()
        all(ready_helper(each) for each in library.document_helpers(library.find(model.id)) if not each.installed)


def install_with_progress(
    library: Library, info: ModelInfo, options: LoadOptions, *, verify: bool = False
) -> ModelInfo:
    shown: tuple[str, int] | None = None

    def show(progress: InstallProgress) -> None:
        nonlocal shown
        line = f"{info.name}: {describe_install(progress)}"
        step = (progress.stage, 5 * progress.done // progress.total)
        if sys.stderr.isatty():
            click.echo(f"\r{line:<79}", err=True, nl=False)
        elif step != shown:
            click.echo(line, err=True)
        shown = step

    if options.precision == "auto" and info.status == "available":
        options = replace(options, precision=at_best_precision(info).precision)
    wanted = replace(info, precision=options.precision) if options.precision in info.precisions else info
    if shortage := describe_shortage(wanted):
        click.echo(shortage, err=True)
    if not info.installed:
        click.echo(f"Installing {info.name} (licence: {info.licence}). {info.licence_limit}".strip(), err=True)
    try:
        installed = library.install(info.id, options, progress=show, verify=verify)
    finally:
        if shown and sys.stderr.isatty():
            click.echo(err=True)
    if installed.flaw and not info.installed:
        click.echo(f"{describe_flaw(installed)} It is used only if you name or choose it.", err=True)
    return installed
