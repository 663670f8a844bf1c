import pytest
from hypothesis import Phase

from beholder_engine.context.features import Tile
from tests.support.reuse_machine import run_reuse_machine


def test_warm_equals_cold_with_the_least_work(tiny_vision, tmp_path):
    run_reuse_machine(tiny_vision, tmp_path)


def test_the_machine_catches_pictures_keyed_by_placeholder(tiny_vision, tmp_path, monkeypatch):
    monkeypatch.setattr(Tile, "key", -1)
    with pytest.raises(AssertionError, match=r"warm differs from cold|not the least possible"):
        run_reuse_machine(tiny_vision, tmp_path, phases=[Phase.generate])
