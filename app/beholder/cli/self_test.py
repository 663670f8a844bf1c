"""`beholder self-test`"""

import sys

import click

from beholder.cli import shared
from beholder.core.settings import Settings, load_settings
from beholder_engine import InputError, data_folder


@click.command("self-test")
@shared.model_option
@shared.backend_option
def self_test(model: str | None, backend: str | None) -> None:
    """Check answering, reading text and Find on drawn pictures. Your conversations are left alone."""
    from beholder.cli.self_checks import find_a_drawn_picture, read_printed_text
    from beholder.ui.shell.self_test import ask_about_a_red_circle

    settings = load_settings()
    library = settings.library()
    options = shared.load_options(settings, backend)
    is_accelerated = library.check_backend(options) != "onnx"
    seeing = [info for info in (library.active(), *library.models()) if info and info.capabilities.pictures]
    chosen = next((info for info in seeing if info.installed), min(seeing, key=lambda info: info.download_bytes))
    info = shared.install_with_progress(library, library.find(model) if model else chosen, options)
    if options.precision not in ("auto", info.precision):
        raise InputError(
            f"The window runs {info.name} in {info.precision}. Choose {options.precision} as you install it."
        )
    note = ""
    if is_accelerated:
        report = library.retry_backend(info.id, options)
        if report.speedup is not None:
            click.echo(f"Against ONNX Runtime: mean KL {report.divergence:.4f}, {report.speedup:.2f} times its speed.")
        if note := report.note:
            click.echo(note)
    models_folder = settings.models_folder or str(data_folder() / "models")
    said = ask_about_a_red_circle(
        Settings(backend=options.backend, variant=options.variant, max_tokens=24, models_folder=models_folder), info.id
    )
    passed = "red" in said.lower().replace(".", " ").split() and not (backend and note)
    results = [_told(passed, f"asked the colour of a red circle, {info.name} gave: {said}")]
    results.append(_told(*read_printed_text()))
    if library.find(library.embedder_id).installed:
        results.append(_told(*find_a_drawn_picture(library.load_embedder(None, settings.load_options("onnx")))))
    else:
        click.echo("Skipped: Find, whose model is not installed.")
    sys.exit(0 if all(results) else 1)


def _told(passed: bool, what: str) -> bool:
    click.echo(f"{'Passed' if passed else 'Failed'}: {what}")
    return passed
