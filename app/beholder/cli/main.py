"""`beholder`: the commands, and how errors end them."""

import io
import os
import sys
import warnings
from pathlib import Path

import click

from beholder.cli.ask import ask
from beholder.cli.batch import batch
from beholder.cli.cache import cache
from beholder.cli.conversations import conversations
from beholder.cli.decide import decide
from beholder.cli.find import find
from beholder.cli.markdown import markdown
from beholder.cli.models import models
from beholder.cli.self_test import self_test
from beholder.cli.serve import serve
from beholder.cli.text import text
from beholder_engine import BeholderError, InputError


class _WindowByDefault(click.Group):
    """A command group that opens the window when it is given files, or nothing."""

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
    from beholder.ui.shell.launch import launch

    sys.exit(launch(files))


@beholder.command()
def capture() -> None:
    """Capture a part of the screen, and open a question about it. This is for a desktop's own shortcuts."""
    from beholder.ui.shell.launch import launch

    sys.exit(launch([], capture=True))


for _command in (ask, text, markdown, decide, batch, find, serve, models, conversations, cache, self_test):
    beholder.add_command(_command)


def main() -> None:
    for switch in ("HF_HUB_DISABLE_TELEMETRY", "ORT_DISABLE_TELEMETRY"):
        os.environ.setdefault(switch, "1")
    for name in ("ALL_PROXY", "all_proxy"):  # as GNOME writes it, which the HTTP library would refuse
        if os.environ.get(name, "").startswith("socks://"):
            os.environ[name] = os.environ[name].replace("socks", "socks5", 1)
    warnings.filterwarnings("ignore", "Image size .* exceeds limit")  # Pillow's; our own refusal follows it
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
