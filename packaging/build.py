"""Builds this platform's package of Beholder into dist/. See docs/packaging.md."""

import argparse
import sys

import PyInstaller.__main__

from bundling import linux, macos, video, windows
from bundling.project import DIST, PACKAGING, ROOT


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program-only", action="store_true", help="leave out the archive, disk image or installer")
    parser.add_argument("--quick", action="store_true", help="for checks: the program only, with an unoptimised FFmpeg")
    arguments = parser.parse_args()
    if sys.platform != "win32":
        video.prepare(optimised=not arguments.quick)
    elif not video.folder().is_dir():
        raise SystemExit(f"{video.folder()} is missing. It is made on Linux: see docs/packaging.md.")
    sys.path.insert(0, str(video.folder()))
    folders = ["--distpath", str(DIST), "--workpath", str(ROOT / "build" / sys.platform)]
    PyInstaller.__main__.run([str(PACKAGING / "beholder.spec"), "--noconfirm", "--clean", "--log-level=WARN", *folders])
    if not (arguments.program_only or arguments.quick):
        package = {"darwin": macos, "win32": windows, "linux": linux}[sys.platform].wrap(DIST)
        print(f"{package.name}: {package.stat().st_size / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
