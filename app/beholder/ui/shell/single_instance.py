"""One window for each data folder. A second launch hands its files to the first."""

import ctypes
import json
import sys
import time
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, Signal
from PySide6.QtNetwork import QLocalServer, QLocalSocket

from beholder.core.digests import digest_of
from beholder_engine import BeholderError

_TIMEOUT_S = 10
_ANY_PROCESS = -1


class SingleInstance(QObject):
    """A lock file, and a local socket on which later launches send their files."""

    files_received = Signal(list)
    capture_wanted = Signal()

    def __init__(self, folder: Path) -> None:
        super().__init__()
        folder.mkdir(parents=True, exist_ok=True)
        self._name = f"beholder-{digest_of(str(folder.resolve()))[:16]}"
        self._lock = QLockFile(str(folder / "window.lock"))
        self._lock.setStaleLockTime(0)  # it is stale only when its process has gone
        self._server = QLocalServer(self, socketOptions=QLocalServer.SocketOption.UserAccessOption)
        self._server.newConnection.connect(self._accept)

    def claim(self, files: list[str] | None) -> bool:
        """True if this is the only window. Otherwise the files have been handed over. None asks for a capture."""
        deadline = time.monotonic() + _TIMEOUT_S
        while not self._lock.tryLock(0) and self._lock.error() == QLockFile.LockError.LockFailedError:
            socket = QLocalSocket()
            socket.connectToServer(self._name)
            if socket.waitForConnected(1000):
                if sys.platform == "win32":  # only the program that the user has just started may raise a window
                    ctypes.windll.user32.AllowSetForegroundWindow(_ANY_PROCESS)
                socket.write(json.dumps(files).encode() + b"\n")
                socket.waitForDisconnected(_TIMEOUT_S * 1000)
                return False
            if time.monotonic() > deadline:
                raise BeholderError("Beholder is already running, but is not responding.")
            time.sleep(0.1)  # the other is still starting, or just quitting
        QLocalServer.removeServer(self._name)
        self._server.listen(self._name)
        return True

    def stop_listening(self) -> None:
        self._server.close()

    def _accept(self) -> None:
        socket = self._server.nextPendingConnection()

        def read() -> None:
            if socket.canReadLine():
                files = json.loads(bytes(socket.readLine().data()))
                self.capture_wanted.emit() if files is None else self.files_received.emit(files)
                socket.disconnectFromServer()

        socket.readyRead.connect(read)
        socket.disconnected.connect(socket.deleteLater)
