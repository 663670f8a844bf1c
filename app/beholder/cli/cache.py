"""`beholder cache`"""

import click

from beholder.core.settings import load_settings
from beholder.formatting.text import readable_size
from beholder_engine import Library


@click.group()
def cache() -> None:
    """Look at or empty the cache of encoded pictures and saved state."""


@cache.command()
def info() -> None:
    """Show where the cache is and how full."""
    found = Library().cache_info(load_settings().load_options().cache_bytes)
    click.echo(f"{found.folder}\n{found.entries} entries, {readable_size(found.bytes)} of {readable_size(found.limit)}")


@cache.command()
def clear() -> None:
    """Empty the cache of encoded pictures and of prompts already read. Saved conversations and models stay."""
    library = Library()
    freed = library.cache_info().bytes
    library.clear_cache()
    click.echo(f"Cleared the cache, which freed {readable_size(freed)}.")
