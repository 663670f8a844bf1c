import json
import signal
import subprocess
import sys
from unittest.mock import Mock

import pytest
from PySide6.QtWidgets import QMessageBox

from beholder.ui.shell import launch


def test_a_launch_that_cannot_start_says_why_on_the_screen(qapp, home, monkeypatch):
    home.write_text("a file where the data folder should be")
    monkeypatch.setattr(launch, "Application", lambda: qapp)
    monkeypatch.setattr(signal, "signal", Mock())
    monkeypatch.setattr(QMessageBox, "critical", shown := Mock())
    with pytest.raises(FileExistsError):
        launch.launch([])
    assert shown.call_args.args[2].startswith(f"{home} could not be used")


def test_qt_knows_every_argument_that_macos_would_send_back_as_a_file(tmp_path):
    """Qt's Cocoa delegate drops an open-file event at launch only if the name is in `arguments()`."""
    (script := tmp_path / "launcher").write_text(
        "import json\nfrom beholder.ui.shell.launch import Application\nprint(json.dumps(Application().arguments()))"
    )
    given = ["a b.png", "-reverse", "\udcff.png"]
    known = json.loads(subprocess.check_output([sys.executable, script, *given], cwd=tmp_path))
    assert {str(script), "a b.png", str(tmp_path / "a b.png")} <= set(known)
