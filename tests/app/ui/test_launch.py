import signal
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
