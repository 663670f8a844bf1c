"""Serves the API on the loopback interface, from a thread of its own."""

import socket
import threading

import uvicorn

from beholder.server.application import application
from beholder.server.service import InferenceService
from beholder_engine import InputError


class ApiServer:
    """A uvicorn server on the loopback interface."""

    def __init__(self, service: InferenceService, port: int, key: str = "") -> None:
        try:
            bound = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise InputError(f"Port {port} cannot be used: it is taken or not allowed. Choose another.") from error
        bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or small chunks of a stream wait for each other
        self.url = f"http://127.0.0.1:{bound.getsockname()[1]}"
        config = uvicorn.Config(
            application(service, key), log_config=None, access_log=False, timeout_graceful_shutdown=1
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([bound],), name="api", daemon=True)
        self._thread.start()

    def wait(self) -> None:
        while self._thread.is_alive():
            self._thread.join(0.5)  # Windows delivers Ctrl+C only between waits

    def close(self) -> None:
        self._server.should_exit = True
        self._thread.join()
