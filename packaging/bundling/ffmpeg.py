"""Compiles an LGPL FFmpeg that only decodes, with dav1d for AV1."""

import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
import urllib.request
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from bundling.macos import OLDEST_MACOS

CACHE = platformdirs.user_cache_path("beholder-build")
LIBRARIES = ("avcodec", "avdevice", "avfilter", "avformat", "avutil", "swresample", "swscale")

_OPTIONS = (
    *("--enable-shared", "--disable-static", "--disable-debug", "--disable-doc", "--disable-programs"),
    *("--disable-autodetect", "--disable-network", "--disable-protocols", "--disable-devices", "--disable-iconv"),
    *("--disable-encoders", "--disable-muxers", "--disable-filters", "--disable-hwaccels"),
    *("--enable-zlib", "--enable-libdav1d", "--pkg-config=pkg-config", "--pkg-config-flags=--static"),
)
_MINGW = "x86_64-w64-mingw32-"
_TARGET_OPTIONS = {
    "linux": (),
    "darwin": ("--install-name-dir=@loader_path", "--extra-ldflags=-Wl,-headerpad_max_install_names"),
    "win32": (
        *("--target-os=mingw32", "--arch=x86_64", f"--cross-prefix={_MINGW}", "--disable-pthreads"),
        "--extra-ldflags=-static-libgcc -Lzlib",
    ),
}
_MESON_FOR_WINDOWS = f"""
[binaries]
c = '{_MINGW}gcc'
ar = '{_MINGW}ar'
windres = '{_MINGW}windres'
[host_machine]
system = 'windows'
cpu_family = 'x86_64'
cpu = 'x86_64'
endian = 'little'
"""


@dataclass(frozen=True)
class Source:
    """A release's archive, as its makers publish it."""

    folder: str
    address: str
    sha256: str
    licence_file: str

    @property
    def url(self) -> str:
        return f"{self.address}/{self.folder}.tar.xz"

    def archive(self) -> Path:
        """From the cache, or else downloaded into it."""
        path = CACHE / f"{self.folder}.tar.xz"
        if not path.exists():
            try:
                with urllib.request.urlopen(self.url, timeout=60) as reply:
                    data = reply.read()
            except OSError as error:
                raise SystemExit(f"{self.url} could not be downloaded ({error}). Save it as {path}.") from None
            CACHE.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        if hashlib.sha256(path.read_bytes()).hexdigest() != self.sha256:
            raise SystemExit(f"{path} is not the published {self.folder}. Delete it and try again.")
        return path


# Of the series that PyAV's pinned wheel is linked against.
FFMPEG = Source(
    folder="ffmpeg-8.1.2",
    address="https://ffmpeg.org/releases",
    sha256="464beb5e7bf0c311e68b45ae2f04e9cc2af88851abb4082231742a74d97b524c",
    licence_file="LICENSE.md",
)
DAV1D = Source(
    folder="dav1d-1.5.1",
    address="https://downloads.videolan.org/pub/videolan/dav1d/1.5.1",
    sha256="401813f1f89fa8fd4295805aa5284d9aed9bc7fc1fdbe554af4292f64cbabe21",
    licence_file="COPYING",
)


def compiled(target: str, names: dict[str, str], *, optimised: bool = True) -> Path:
    """A folder with each library under the file name given, and `licences/`. It takes minutes, and is cached."""
    options = _OPTIONS if optimised else (*_OPTIONS, "--disable-optimizations")
    recipe = (FFMPEG, DAV1D, options, _TARGET_OPTIONS[target], sorted(names.items()))
    result = CACHE / f"ffmpeg-{target}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:12]}"
    if result.exists():
        return result
    print(f"Compiling {FFMPEG.folder} for {target}, once.", flush=True)
    work = result.with_suffix(".work")
    (work / "result/licences").mkdir(parents=True, exist_ok=True)
    for source in (DAV1D, FFMPEG):
        shutil.unpack_archive(source.archive(), work, filter="data")
        shutil.copy(work / source.folder / source.licence_file, work / "result/licences" / f"{source.folder}.txt")
    _compile_dav1d(work, target)
    _compile_ffmpeg(work, target, names, options)
    for library, name in names.items():
        shutil.copy(work / FFMPEG.folder / f"lib{library}" / name, work / "result")
        _run(work, *_strip(target), f"result/{name}")
    (work / "result").rename(result)
    shutil.rmtree(work)
    return result


def _compile_dav1d(work: Path, target: str) -> None:
    options = ["--default-library=static", "-Denable_tools=false", "-Denable_tests=false", "--libdir=lib"]
    if target == "win32":
        (work / "windows.ini").write_text(_MESON_FOR_WINDOWS, encoding="utf-8")
        options.append("--cross-file=windows.ini")
    _run(work, "meson", "setup", "--reconfigure", *options, f"--prefix={work / 'dav1d'}", "objects", DAV1D.folder)
    _run(work, "meson", "install", "-C", "objects")


def _compile_ffmpeg(work: Path, target: str, names: dict[str, str], options: tuple[str, ...]) -> None:
    tree = work / FFMPEG.folder
    if target == "win32":  # alone in a folder, the static zlib is found before the DLL
        (tree / "zlib").mkdir(exist_ok=True)
        zlib = subprocess.check_output([f"{_MINGW}gcc", "-print-file-name=libz.a"], text=True)
        shutil.copy(zlib.strip(), tree / "zlib")
    _run(tree, "./configure", *options, *_TARGET_OPTIONS[target], PKG_CONFIG_LIBDIR=str(work / "dav1d/lib/pkgconfig"))
    variables = ["SLIBNAME_WITH_MAJOR=$(FILE_$(NAME))", *(f"FILE_{key}={name}" for key, name in names.items())]
    _run(tree, "make", f"-j{os.cpu_count()}", *variables, LD_RUN_PATH="$ORIGIN")


def _strip(target: str) -> list[str]:
    return [f"{_MINGW}strip" if target == "win32" else "strip", "-x"]


def _run(folder: Path, *command: str, **variables: str) -> None:
    """Quietly, unless it fails. Meson and Ninja are among this environment's scripts."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    environment = {**os.environ, **variables, "PATH": path, "MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS}
    done = subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if done.returncode:
        sys.stderr.buffer.write(done.stdout[-5000:])
        raise SystemExit(f"{command[0]} ended with status {done.returncode}, in {folder}.")
