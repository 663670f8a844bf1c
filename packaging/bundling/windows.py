"""The Windows programs' description, and their installer."""

import subprocess
import tempfile
from pathlib import Path

from bundling.icon import write_icon
from bundling.project import ENDINGS, PACKAGING, VERSION

COMMAND_LINE = "beholder-cli"  # "beholder" would be the same file as "Beholder"


def version_resource() -> object:
    """Explorer names a program in "Open with" by its FileDescription."""
    from PyInstaller.utils.win32 import versioninfo as v

    numbers = (*map(int, VERSION.split(".")), 0)
    texts = {"FileDescription": "Beholder", "ProductName": "Beholder", "ProductVersion": VERSION}
    english_unicode = v.StringTable("040904B0", [v.StringStruct(*each) for each in texts.items()])
    languages = v.VarFileInfo([v.VarStruct("Translation", [0x0409, 0x04B0])])
    return v.VSVersionInfo(v.FixedFileInfo(numbers, numbers), [v.StringFileInfo([english_unicode]), languages])


def wrap(dist: Path, target: str = "x86-unicode") -> Path:
    """`target` is the installer's own architecture. NSIS for Windows has only the 32-bit one, which runs on all."""
    installer = dist / f"Beholder-{VERSION}-windows-x64-setup.exe"
    with tempfile.TemporaryDirectory() as scratch:
        endings = Path(scratch, "endings.nsh")
        endings.write_text("".join(f'!insertmacro ${{EACH}} ".{each}"\n' for each in ENDINGS), encoding="utf-8")
        defined = {"VERSION": VERSION, "ARCHITECTURE": target, "SOURCE": dist / "windows", "INSTALLER": installer}
        defined |= {"ICON": write_icon(Path(scratch, "beholder.ico")), "ENDINGS": endings}
        options = (f"-D{name}={value}" for name, value in defined.items())
        subprocess.run(["makensis", "-V2", "-WX", *options, PACKAGING / "installer.nsi"], check=True)
    return installer
