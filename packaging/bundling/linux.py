"""The Linux archive."""

import platform
import shutil
from pathlib import Path

from bundling.project import FILE_TYPES, ICON, PACKAGING, SUMMARY, VERSION


def desktop_entry() -> str:
    fields = {
        "Type": "Application",
        "Name": "Beholder",
        "Comment": SUMMARY,
        "Exec": "beholder %F",
        "Icon": "beholder",
        "Categories": "Graphics;Viewer;",
        "MimeType": "".join(f"{media_type};" for _, media_type, _ in FILE_TYPES),
        "StartupWMClass": "Beholder",
    }
    return "[Desktop Entry]\n" + "".join(f"{name}={value}\n" for name, value in fields.items())


def add_desktop_files(folder: Path) -> None:
    (folder / "beholder.desktop").write_text(desktop_entry(), encoding="utf-8")
    shutil.copy(ICON, folder)
    shutil.copy(PACKAGING / "add-to-menu.sh", folder)


def wrap(dist: Path) -> Path:
    add_desktop_files(dist / "beholder")
    name = dist / f"Beholder-{VERSION}-linux-{platform.machine()}"
    return Path(shutil.make_archive(str(name), "xztar", dist, "beholder", owner="root", group="root"))
