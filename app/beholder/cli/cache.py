"""`beholder cache`"""

import click

from beholder.settings import load_settings
from beholder_engine.context.disk_cache import DiskCache
from beholder_engine.files import readable_size
from beholder_engine.folders import cache_folder


@click.group()
def cache() -> None:
    """Look at or empty the cache of encoded pictures and saved state."""


@cache.command()
def info() -> None:
    """Show where the cache is and how full."""
    found = DiskCache(cache_folder(), load_settings().load_options().cache_bytes).info()
    click.echo(f"{found.folder}\n{found.entries} entries, {readable_size(found.bytes)} of {readable_size(found.limit)}")


@cache.command()
def clear() -> None:
    """Empty the cache. Conversations and models are not in it."""
    disk = DiskCache(cache_folder())
    freed = disk.info().bytes
    disk.clear()
    click.echo(f"Cleared the cache, which freed {readable_size(freed)}.")
