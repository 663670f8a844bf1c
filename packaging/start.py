"""Where a packaged Beholder starts."""

import os
import sys
from pathlib import Path

from beholder_engine.media.isolation.program import PROGRAM as DECODER


def start() -> None:
    # The engine takes this program for the interpreter of its child processes.
    if sys.argv[1:] == DECODER:
        from beholder_engine.media.isolation.server import main

        return main()
    from beholder_engine.backends.coreml.client import PROGRAM as CORE_ML

    if sys.argv[1:-1] == CORE_ML:
        from beholder_engine.backends.coreml.server import main

        return main()
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # Beholder.exe has no console
            setattr(sys, name, Path(os.devnull).open("w", encoding="utf-8"))  # noqa: SIM115
    if sys.platform == "linux":
        # The loader has read this by now. A browser opened from a link must not load the bundle's libraries.
        os.environ["LD_LIBRARY_PATH"] = os.environ.get("LD_LIBRARY_PATH_ORIG", "")
        os.environ["PYINSTALLER_RESET_ENVIRONMENT"] = "1"  # so a child of ours sets that path again for itself
    from beholder.cli.main import main

    return main()


if __name__ == "__main__":
    start()
