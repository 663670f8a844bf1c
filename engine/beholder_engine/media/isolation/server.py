"""The main loop of a decoder's process. It ends when its parent does."""

import ctypes
import faulthandler
import os
import sys
import warnings
from typing import IO, Any

from PIL import Image, UnidentifiedImageError

from beholder_engine.errors import InputError
from beholder_engine.media.isolation import allowance
from beholder_engine.media.isolation.wire import GREETING, Call, Refusal, Result, receive, send
from beholder_engine.media.limits import MAX_PIXELS

_MAX_ORPHAN_S = 600  # a parent that was killed cannot stop a call that hangs
_NO_ERROR_DIALOGS = 0x8003


class DecoderServer:
    """Answers calls, and keeps the last file's decoder open for the next."""

    def __init__(self) -> None:
        self._decoder: Any = None

    def answer(self, call: Call) -> Result | Refusal:
        try:
            if call.opener:
                self._decoder = None  # first, so that two are never in memory
                self._decoder = call.opener()
            return Result(call.function(self._decoder, *call.arguments))
        except InputError as error:
            return Refusal(str(error))
        except ImportError as error:
            return Refusal(f"{call.name} needs a decoder that cannot be loaded ({error}). Reinstall Beholder.", False)
        except MemoryError:
            return Refusal(f"{call.name} needs more memory than there is. Save a smaller copy.")
        except Image.DecompressionBombError:
            return Refusal(f"{call.name} is over the limit of {MAX_PIXELS // 10**6} megapixels. Save a smaller copy.")
        except UnidentifiedImageError:
            return Refusal(f"{call.name} is damaged: it starts like a picture, but its header is not one.")
        except BaseException as error:  # a panic in Rust is no `Exception`
            cause = " ".join(str(error).split())[:200] or type(error).__name__
            return Refusal(f"{call.name} is damaged or incomplete ({cause}).")


def main() -> None:
    calls, replies = _take_pipes()
    _crash_quietly()
    warnings.simplefilter("ignore")
    Image.MAX_IMAGE_PIXELS = MAX_PIXELS
    allowance.listeners.append(lambda work: send(replies, work))
    replies.write(b"\n%s%d\n" % (GREETING, os.getpid()))
    replies.flush()
    server = DecoderServer()
    try:
        while True:
            call = receive(calls)
            faulthandler.dump_traceback_later(_MAX_ORPHAN_S, exit=True, file=1)  # its timer needs no GIL
            send(replies, server.answer(call))
            faulthandler.cancel_dump_traceback_later()
    finally:
        os._exit(0)  # a traceback would be a dialog in a packaged program


def _take_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """Whatever a library prints must not reach the parent."""
    calls = os.fdopen(os.dup(0), "rb")
    replies = os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    return calls, replies


def _crash_quietly() -> None:
    """With no dialog, and no core file, which would hold the picture."""
    if sys.platform == "win32":
        ctypes.windll.kernel32.SetErrorMode(_NO_ERROR_DIALOGS)
    else:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


if __name__ == "__main__":
    main()
