"""One decoder's process, as its parent sees it."""

import os
import subprocess
import sys
import threading
import weakref
from contextlib import suppress
from pathlib import Path
from typing import IO, cast

import psutil

from beholder_engine.errors import BeholderError
from beholder_engine.media.isolation.allowance import Allowance, Work
from beholder_engine.media.isolation.program import PROGRAM
from beholder_engine.media.isolation.wire import GREETING, Call, Refusal, Result, receive, send

_POLL_S = 0.05
_MAX_START_S = 120
_WAITING_PER_SECOND = 3  # a call that is blocked spends no processor time, so time on the clock counts a third
_MAX_IDLE_BYTES = 300_000_000


class DecoderDied(Exception):
    """The process crashed, or with `overspent` it was killed for that: "time" or "memory"."""

    def __init__(self, overspent: str) -> None:
        super().__init__(overspent)
        self.overspent = overspent


class DecoderProcess:
    """A child process that takes one call at a time, and is killed if a call goes over its allowance.

    It is a new interpreter: `multiprocessing` would run the program's `__main__` again, and a fork is unsafe beside
    threads. It is watched from outside, since no limit that a process sets on itself works on all three systems.
    """

    def __init__(self) -> None:
        self.holds: object = None  # the key of the decoder that is open in it
        self.is_fresh = True
        self._popen = _start()
        self._calls = cast(IO[bytes], self._popen.stdin)
        self._replies = cast(IO[bytes], self._popen.stdout)
        self.close = weakref.finalize(self, _end, self._popen, os.getpid())
        self._allowance = Allowance(0, 0)
        self._overspent = ""
        self._process = self._greeted()

    def call(self, call: Call, file_bytes: int) -> Result | Refusal:
        self._allowance = Allowance.of(file_bytes, Work())
        done = threading.Event()
        watchdog = threading.Thread(target=self._watch, args=(done,), name="decoder watchdog", daemon=True)
        watchdog.start()
        try:
            send(self._calls, call)
            while isinstance(reply := receive(self._replies), Work):
                self._allowance = Allowance.of(file_bytes, reply)
            return cast(Result | Refusal, reply)
        except MemoryError as error:
            raise DecoderDied("memory") from error
        except Exception as error:  # a closed pipe, or whatever half a message unpickles to
            raise DecoderDied(self._overspent) from error
        finally:
            done.set()
            watchdog.join()

    def is_worth_keeping(self, file_bytes: int) -> bool:
        """Ending a process is the one sure way to get back what a huge picture took."""
        with suppress(psutil.Error):
            return not self._overspent and self._process.memory_info().rss < _MAX_IDLE_BYTES + file_bytes
        return False

    def _greeted(self) -> psutil.Process:
        """It gives its own id, since in a virtual environment on Windows what was started is only a launcher."""
        timer = threading.Timer(_MAX_START_S, self._popen.kill)
        timer.daemon = True
        timer.start()
        try:
            line = next(line for line in self._replies if line.startswith(GREETING))
            return psutil.Process(int(line.removeprefix(GREETING)))
        except (StopIteration, psutil.Error) as error:
            self.close()
            raise BeholderError("The program that decodes pictures did not start. Reinstall Beholder.") from error
        finally:
            timer.cancel()

    def _watch(self, done: threading.Event) -> None:
        waited = 0.0  # counted in polls, so that a computer's sleep is not
        before = None
        with suppress(psutil.Error):
            while not self._overspent and not done.wait(_POLL_S):
                waited += _POLL_S
                used = sum(self._process.cpu_times()[:2])
                before = used if before is None else before
                if self._process.memory_info().rss > self._allowance.bytes:
                    self._overspent = "memory"
                elif max(used - before, waited / _WAITING_PER_SECOND) > self._allowance.seconds:
                    self._overspent = "time"
            if self._overspent:
                self._process.kill()


def _start() -> subprocess.Popen[bytes]:
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(str(Path(each).absolute()) for each in sys.path),
        "OPENBLAS_NUM_THREADS": "1",
        "OMP_WAIT_POLICY": "PASSIVE",  # spinning would count against the allowance
    }
    try:
        # With a session or a hidden console of its own, so that Ctrl+C in a terminal is not taken for a crash.
        return subprocess.Popen(
            [sys.executable, *PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=Path(sys.executable).parent,  # Windows would not let the user delete a folder that it stood in
            env=environment,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except OSError as error:
        raise BeholderError(f"The program that decodes pictures could not be started: {error.strerror}.") from error


def _end(popen: subprocess.Popen[bytes], parent: int) -> None:
    if os.getpid() == parent:  # and not a fork of it
        popen.kill()
        with suppress(OSError), popen:  # closes the pipes, and waits
            pass
