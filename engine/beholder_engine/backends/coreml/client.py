"""Calls into the child process, and turns its death or silence into an error."""

import multiprocessing
import subprocess
import sys
import threading
import weakref
from collections import deque
from typing import Any

from beholder_engine.errors import ModelError

PROGRAM = ["-P", "-m", "beholder_engine.backends.coreml.server"]
LOAD_TIMEOUT_S = 600  # compiling a package is slow, and happens once
CALL_TIMEOUT_S = 60


class CoreMLClient:
    """Starts a `CoreMLServer` in a child process, and makes one call to it at a time."""

    def __init__(self) -> None:
        self._connection, theirs = multiprocessing.Pipe()
        with theirs:
            command = [sys.executable, *PROGRAM, str(theirs.fileno())]
            # In a session of its own, so that Ctrl+C in a terminal is not taken for a crash.
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self._lock = threading.Lock()
        self.released: deque[int] = deque()  # states to free at the next call: a finaliser may run in the middle of one
        self.close = weakref.finalize(self, _end, self.process)

    def call(self, method: str, *arguments: object) -> Any:
        with self._lock:
            watchdog = threading.Timer(LOAD_TIMEOUT_S if method == "load" else CALL_TIMEOUT_S, self.process.kill)
            watchdog.daemon = True
            watchdog.start()
            try:
                self._connection.send(([self.released.popleft() for _ in range(len(self.released))], method, arguments))
                succeeded, result = self._connection.recv()
            except (EOFError, OSError) as error:
                raise ModelError("its process crashed or stopped answering") from error
            finally:
                watchdog.cancel()
        if not succeeded:
            raise ModelError(result)
        return result


def _end(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.wait()
