import time
from pathlib import Path

import pytest

from beholder_engine.files import read_record, write_record


def test_a_record_is_replaced_once_its_reader_lets_go(tmp_path, monkeypatch):
    """Only on Windows does the reader get in the way. It closes the file during the writer's first pause."""
    write_record(path := tmp_path / "a.json", 1, {"n": 1})
    with path.open("rb") as reader:
        monkeypatch.setattr(time, "sleep", lambda _: reader.close())
        write_record(path, 1, {"n": 2})
    assert read_record(path, 1) == {"n": 2}


def test_a_refusal_that_lasts_is_raised_and_leaves_the_old_record(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Access denied")

    write_record(path := tmp_path / "a.json", 1, {"n": 1})
    monkeypatch.setattr(Path, "replace", refuse)
    with pytest.raises(PermissionError):
        write_record(path, 1, {"n": 2})
    assert read_record(path, 1) == {"n": 1} and list(tmp_path.iterdir()) == [path]


def test_a_record_is_read_after_a_passing_refusal(tmp_path, monkeypatch):
    def refuse_once(_):
        monkeypatch.undo()
        raise PermissionError(13, "Permission denied")

    write_record(path := tmp_path / "a.json", 1, {"n": 1})
    monkeypatch.setattr(Path, "read_bytes", refuse_once)
    assert read_record(path, 1) == {"n": 1}
