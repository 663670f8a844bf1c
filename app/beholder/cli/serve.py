"""`beholder serve`"""

import click

from beholder.cli import shared
from beholder.host import ModelHost
from beholder.settings import load_settings
from beholder_engine.context.options import Detail
from beholder_engine.models.library import runnable_backend
from beholder_engine.worker import Worker


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), help="By default, the one in the settings.")
@shared.model_option
@shared.detail_option
@shared.backend_option
@click.option("--key", envvar="BEHOLDER_API_KEY", help="Require this key. Also read from BEHOLDER_API_KEY.")
def serve(port: int | None, model: str | None, detail: Detail, backend: str | None, key: str | None) -> None:
    """Serve the local API, with no window."""
    from beholder.server.listener import Listener
    from beholder.server.service import Service

    settings, host, worker = load_settings(), ModelHost(), Worker()
    library, options = settings.library(), settings.load_options(backend)
    runnable_backend(options)
    pinned = None if model is None else shared.install_with_progress(library, library.find(model), options)
    if first := pinned or library.active():
        host.get(library, first.id, options)
    service = Service(
        worker, lambda: pinned or library.active(), lambda name: host.get(library, name, options), lambda: detail
    )
    listener = Listener(service, settings.api_port if port is None else port, settings.api_key if key is None else key)
    click.echo(f"Serving {first.name if first else 'with no model installed'} at {listener.url}/v1", err=True)
    try:
        listener.wait()
    except KeyboardInterrupt:
        listener.close()
        worker.close(5)
