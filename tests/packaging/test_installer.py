"""The Windows installer, run silently. It replaces and then removes this user's own copy of the program."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import platformdirs
import pytest

from beholder_engine.base.folders import data_folder
from bundling.project import DIST, ROOT, VERSION

pytestmark = pytest.mark.installer
winreg = pytest.importorskip("winreg")

SETUP = DIST / f"Beholder-{VERSION}-windows-x64-setup.exe"
RELEASED_SETUP = os.environ.get("BEHOLDER_RELEASED_SETUP")
RELEASED_DATA = ROOT / "tests/released/812ad02/data"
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


def run(*arguments):
    done = subprocess.run([FOLDER / "beholder-cli.exe", *arguments], stdin=subprocess.DEVNULL, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.decode()


def files_in(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}


@pytest.mark.skipif(not RELEASED_SETUP, reason="needs the last release's installer, which wine.sh builds")
def test_upgrading_from_the_last_release_keeps_its_data(monkeypatch, photo, tmp_path):
    monkeypatch.delenv("BEHOLDER_HOME")
    assert not stored(), "this is for a user who has no data yet"
    subprocess.run([RELEASED_SETUP, "/S"], check=True)
    shutil.copytree(RELEASED_DATA, data_folder(), dirs_exist_ok=True, ignore=shutil.ignore_patterns("models"))
    run("models", "install", "smolvlm-256m")
    run("models", "use", "smolvlm-256m")
    attach_in_the_window(photo(1))

    before = stored()
    subprocess.run([SETUP, "/S"], check=True)
    assert stored() == before
    assert files_in(FOLDER) - {Path("Uninstall.exe")} == files_in(DIST / "windows")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert run("self-test").count("Passed") == 2
    attach_in_the_window(photo(2))
    assert "Holiday in Łódź" in run("conversations", "list")
    run("conversations", "export", "holiday", "--out", tmp_path / "holiday.md")
    assert "A second version." in (tmp_path / "holiday.md").read_text(encoding="utf-8")
    assert is_attached(photo(1)) and (data_folder() / "guides.json") in stored()


def is_attached(picture):
    copies = (each.with_name("original") for each in (data_folder() / "attachments").glob("*/*.jpg"))
    return picture.read_bytes() in map(Path.read_bytes, copies)


def attach_in_the_window(picture):
    with subprocess.Popen([FOLDER / "Beholder.exe", picture]) as window:
        try:
            wait(lambda: is_attached(picture))
            time.sleep(5)  # for the draft to be saved
        finally:
            window.kill()
    wait(has_ended)


def has_ended():
    """With its child processes: Windows lets nobody write to a program that is running."""
    try:
        (FOLDER / "Beholder.exe").open("r+b").close()
    except PermissionError:
        return False
    return True


def test_install_use_upgrade_and_uninstall(monkeypatch, photo):
    monkeypatch.delenv("BEHOLDER_HOME")
    subprocess.run([SETUP, "/S"], check=True)
    assert SHORTCUT.exists() and registered(OPEN_WITH, "Beholder.File") == ""
    assert registered(LISTING, "DisplayVersion") == VERSION
    assert run("self-test", "--model", "smolvlm-256m").count("Passed") == 2

    picture, stale = photo(int(time.time())), FOLDER / "_internal/from an older version.dll"
    stale.touch()
    (lock := data_folder() / "window.lock").unlink(missing_ok=True)
    with subprocess.Popen([FOLDER / "Beholder.exe"]) as window:
        try:
            wait(lock.exists)
            os.startfile(FOLDER / "Beholder.exe", arguments=f'"{picture}"')  # as Explorer does, with no streams
            wait(lambda: is_attached(picture))
            assert subprocess.run([SETUP, "/S"]).returncode and stale.exists(), "a running program is left alone"
        finally:
            window.kill()
    wait(has_ended)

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
