"""`beholder`: the commands, and how errors end them."""

import io
import sys
from pathlib import Path

import click

from beholder.cli.ask import ask
from beholder.cli.batch import batch
from beholder.cli.cache import cache
from beholder.cli.decide import decide
from beholder.cli.models import models
from beholder.cli.serve import serve
from beholder.cli.shared import backend_option, model_option
from beholder_engine.errors import BeholderError, InputError


class _WindowByDefault(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args or (args[0] not in self.commands and not args[0].startswith("-")):
            # A mistyped command should not open a window that complains about a missing picture.
            if args and args[0].replace("-", "").isalpha() and not Path(args[0]).exists():
                ctx.fail(f"There is no command or file called {args[0]!r}.")
            args = ["window", *args]
        return super().parse_args(ctx, args)


@click.group(cls=_WindowByDefault, subcommand_metavar="[FILE...] | COMMAND [ARGS]...")
@click.help_option("-h", "--help")
@click.version_option(package_name="beholder")
def beholder() -> None:
    """Talk about pictures with a model that runs on this computer.

    With no command, the window opens, with any FILEs attached.
    """


@beholder.command(hidden=True)
@click.argument("files", nargs=-1)
def window(files: tuple[str, ...]) -> None:
    from beholder.ui.launch import launch

    sys.exit(launch(files))


@beholder.command("self-test")
@model_option
@backend_option
def self_test(model: str | None, backend: str | None) -> None:
    """Drop a drawn picture on the window and check the answer. Your conversations are left alone."""
    from beholder.ui.self_test import run_self_test

    sys.exit(run_self_test(model, backend))


for _command in (ask, decide, batch, serve, models, cache):
    beholder.add_command(_command)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        # On Windows, Click would take a --regex, or a file called "photo[1].jpg", for a pattern of file names.
        beholder(prog_name="beholder", windows_expand_args=False)
    except BeholderError as error:
        click.echo(error, err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except OSError as error:
        click.echo(f"{error.filename or 'A file'} could not be used: {error.strerror or error}.", err=True)
        sys.exit(1)
