"""The Windows installer, run silently. It replaces and then removes this user's own copy of the program."""

import os
import subprocess
import time
from pathlib import Path

import platformdirs
import pytest

from beholder_engine.folders import data_folder
from bundling.project import DIST, VERSION

pytestmark = pytest.mark.installer
winreg = pytest.importorskip("winreg")

SETUP = DIST / f"Beholder-{VERSION}-windows-x64-setup.exe"
FOLDER = platformdirs.user_data_path() / "Programs/Beholder"
SHORTCUT = platformdirs.user_data_path(roaming=True) / "Microsoft/Windows/Start Menu/Programs/Beholder.lnk"
LISTING = r"Software\Microsoft\Windows\CurrentVersion\Uninstall\Beholder"
OPEN_WITH = r"Software\Classes\.heic\OpenWithProgids"


def registered(key, name):
    try:
        with winreg.OpenKey(winreg.HKEY_CURRENT_USER, key) as opened:
            return winreg.QueryValueEx(opened, name)[0]
    except FileNotFoundError:
        return None


def wait(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.5)


def stored():
    return {path: (path.stat().st_size, path.stat().st_mtime_ns) for path in data_folder().rglob("*") if path.is_file()}


def test_install_use_upgrade_and_uninstall(monkeypatch, photo):
    monkeypatch.delenv("BEHOLDER_HOME")
    subprocess.run([SETUP, "/S"], check=True)
    assert SHORTCUT.exists() and registered(OPEN_WITH, "Beholder.File") == ""
    assert registered(LISTING, "DisplayVersion") == VERSION
    command = [FOLDER / "beholder-cli.exe", "self-test", "--model", "smolvlm-256m"]
    assert b"Passed" in subprocess.check_output(command, stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT)

    picture, stale = photo(int(time.time())), FOLDER / "_internal/from an older version.dll"
    stale.touch()
    with subprocess.Popen([FOLDER / "Beholder.exe"]) as window:
        try:
            wait((data_folder() / "conversations.sqlite").exists)
            os.startfile(FOLDER / "Beholder.exe", arguments=f'"{picture}"')  # as Explorer does, with no streams
            copies = data_folder() / "attachments"
            wait(
                lambda: (
                    picture.read_bytes() in (each.with_name("original").read_bytes() for each in copies.glob("*/*.jpg"))
                )
            )
            assert subprocess.run([SETUP, "/S"]).returncode and stale.exists(), "a running program is left alone"
        finally:
            window.kill()

    before = stored()
    assert {"model.safetensors", "conversations.sqlite"} <= {path.name for path in before}
    subprocess.run([SETUP, "/S"], check=True)
    assert not stale.exists() and (FOLDER / "Beholder.exe").exists()
    subprocess.run(registered(LISTING, "QuietUninstallString"), check=True)
    wait(lambda: registered(LISTING, "DisplayVersion") is None)  # it carries on from a copy of itself
    assert not FOLDER.exists() and not SHORTCUT.exists() and registered(OPEN_WITH, "Beholder.File") is None
    assert stored() == before


def test_only_the_command_line_has_a_console():
    import pefile

    kinds = {
        path.name: pefile.PE(path, fast_load=True).OPTIONAL_HEADER.Subsystem
        for path in Path(DIST, "windows").glob("*.exe")
    }
    assert {name: pefile.SUBSYSTEM_TYPE[kind] for name, kind in kinds.items()} == {
        "Beholder.exe": "IMAGE_SUBSYSTEM_WINDOWS_GUI",
        "beholder-cli.exe": "IMAGE_SUBSYSTEM_WINDOWS_CUI",
    }
