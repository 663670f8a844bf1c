"""`beholder models`"""

import json

import click

from beholder.cli import shared
from beholder.core.settings import load_settings
from beholder.formatting.models import describe_freeing
from beholder.formatting.text import readable_size

_LISTED: tuple[str, ...] = (
    "id",
    "name",
    "family",
    "installed",
    "status",
    "licence",
    "download_bytes",
    "memory_bytes",
    "tested",
    "flaw",
)
_LISTED += ("precision", "freed")


@click.group()
def models() -> None:
    """List, install, choose and remove models."""


@models.command("list")
@shared.json_option
def list_models(as_json: bool) -> None:
    """Show the catalogue and what is installed. A star marks the active model."""
    library = load_settings().library()
    listed = library.models()
    active = library.active()
    if as_json:
        records = [
            {name: getattr(info, name) for name in _LISTED} | {"active": info == active, **vars(info.capabilities)}
            for info in listed
        ]
        click.echo(json.dumps(records, indent=2, ensure_ascii=False))
        return
    listed += library.helpers()
    width = max(len(info.id) for info in listed)
    for info in listed:
        size = readable_size(info.download_bytes) if info.repository else "local"
        sees = "helper" if info.helper else "pictures" if info.capabilities.pictures else "text only"
        star = "*" if info == active else " "
        line = f"{star} {info.id:<{width}}  {info.status:<10} {size:>7}  {sees:<9}  {info.licence}"
        line += " (4-bit)" * (info.precision == "int4") + " (download freed)" * info.freed
        click.echo(
            line + ("" if info.tested else " (not yet run on its real weights)") + " FAILED ITS CHECK" * bool(info.flaw)
        )


@models.command()
@shared.backend_option
@click.argument("name", metavar="ID")
def install(backend: str | None, name: str) -> None:
    """Install a model by catalogue id, Hugging Face name or folder. One that is installed is verified, and mended."""
    settings = load_settings()
    library = settings.library()
    options = shared.load_options(settings, backend)
    info = shared.install_with_progress(library, library.find(name), options, verify=True)
    if options.precision != "auto":
        library.set_precision(info.id, options.precision)
    click.echo(f"{info.name} is installed.")


@models.command()
@click.argument("name", metavar="ID")
def use(name: str) -> None:
    """Make an installed model the active one."""
    library = load_settings().library()
    library.use(name)
    click.echo(f"{library.find(name).name} is now the active model.")


@models.command()
@click.argument("name", metavar="ID")
def free(name: str) -> None:
    """Delete a model's download, and keep only what it needs to answer."""
    library = load_settings().library()
    freed = library.free_download(name)
    click.echo(f"Freed {readable_size(freed)}. {describe_freeing(library.find(name))}")


@models.command()
@click.argument("name", metavar="ID")
def remove(name: str) -> None:
    """Delete a model. A folder of your own is left as it is."""
    click.echo(f"Removed {name}, which freed {readable_size(load_settings().library().remove(name))}.")
