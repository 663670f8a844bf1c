"""The macOS app's description, and its disk image."""

import os
import platform
import subprocess
import tempfile
from pathlib import Path

from bundling.project import FILE_TYPES, VERSION

IDENTIFIER = "app.beholder.Beholder"
OLDEST_MACOS = "14.4"  # what Qt's binaries are built for, though their wheel says 13
_NOTARY_OPTIONS = {"--apple-id": "APPLE_ID", "--team-id": "APPLE_TEAM_ID", "--password": "APPLE_APP_PASSWORD"}


def info_plist() -> dict[str, object]:
    opens = {"CFBundleTypeRole": "Viewer", "LSHandlerRank": "Alternate"}  # offered, and never made the default
    return {
        "CFBundleVersion": VERSION,
        "CFBundleShortVersionString": VERSION,
        "LSMinimumSystemVersion": OLDEST_MACOS,
        "LSApplicationCategoryType": "public.app-category.productivity",
        "NSPrincipalClass": "NSApplication",
        "NSScreenCaptureUsageDescription": "Beholder takes a screenshot when you choose Capture the Screen, "
        "so that you can ask about it. The picture stays on this Mac.",
        "CFBundleDocumentTypes": [
            {"CFBundleTypeName": f"{endings.split()[0].upper()} file", "LSItemContentTypes": [identifier], **opens}
            for endings, _, identifier in FILE_TYPES
        ],
    }


def signing_identity() -> str | None:
    """With none, PyInstaller signs ad hoc. With one, it also turns on the hardened runtime."""
    return os.environ.get("MACOS_SIGNING_IDENTITY") or None


def wrap(dist: Path) -> Path:
    app = dist / "Beholder.app"
    image = dist / f"Beholder-{VERSION}-macos-{platform.machine()}.dmg"
    _run("codesign", "--verify", "--deep", "--strict", app)  # PyInstaller only warns when it could not sign
    with tempfile.TemporaryDirectory() as volume:
        _run("ditto", app, Path(volume, app.name))
        Path(volume, "Applications").symlink_to("/Applications")
        _run("hdiutil", "create", "-volname", "Beholder", "-srcfolder", volume, "-format", "ULMO", "-ov", image)
    if identity := signing_identity():
        _run("codesign", "--sign", identity, "--timestamp", image)
        if all(map(os.environ.get, _NOTARY_OPTIONS.values())):
            account = (word for option, name in _NOTARY_OPTIONS.items() for word in (option, os.environ[name]))
            _run("xcrun", "notarytool", "submit", image, "--wait", *account)
            _run("xcrun", "stapler", "staple", image)  # which fails if Apple refused it
    return image


def _run(*command: str | Path) -> None:
    """The error names only the program, since an argument may be a password."""
    if status := subprocess.run(command, check=False).returncode:
        raise SystemExit(f"{command[0]} {command[1]} ended with status {status}.")
