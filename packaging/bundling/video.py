"""A copy of PyAV for a bundle. Its wheel's FFmpeg is linked to x264 and x265, which are GPL, so ours replaces it."""

import re
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from bundling import ffmpeg
from bundling.project import ROOT

_LIBRARY = re.compile(rf"(?:lib)?({'|'.join(ffmpeg.LIBRARIES)})[-.].*")


def folder(target: str = sys.platform) -> Path:
    """Put first on the path, it hides the installed PyAV, which keeps its encoders for the tests."""
    return ROOT / "build" / f"av-{target}"


def prepare(target: str = sys.platform, *, optimised: bool = True) -> None:
    """`target` is this system, or Windows from Linux."""
    copy = folder(target)
    shutil.rmtree(copy, ignore_errors=True)
    options = ["--quiet", "--no-deps", "--no-compile", "--only-binary=:all:", f"--target={copy}"]
    options += ["--platform=win_amd64"] if target == "win32" else []
    subprocess.run([sys.executable, "-m", "pip", "install", *options, f"av=={version('av')}"], check=True)
    libraries = copy / ("av/.dylibs" if target == "darwin" else "av.libs")
    built = ffmpeg.compiled(target, library_names(libraries), optimised=optimised)
    shutil.rmtree(libraries)
    shutil.copytree(built, libraries, ignore=shutil.ignore_patterns("licences"))
    (metadata,) = copy.glob("av-*.dist-info")
    with (metadata / "RECORD").open("a", encoding="utf-8") as record:  # where the notices look for them
        for text in sorted((built / "licences").iterdir()):
            shutil.copy(text, metadata / "licenses")
            record.write(f"{metadata.name}/licenses/{text.name},,\n")


def library_names(libraries: Path) -> dict[str, str]:
    """The file name by which PyAV's modules ask for each of FFmpeg's libraries."""
    return {found[1]: path.name for path in libraries.iterdir() if (found := _LIBRARY.fullmatch(path.name))}


if __name__ == "__main__":
    prepare(*sys.argv[1:])
