import shutil
from pathlib import Path

import numpy as np
import pytest

from beholder_engine import Library, LoadOptions
from tests.released.freed import NAMES, logits

RECORDED = sorted(Path(__file__).parent.glob("*/freed"))


@pytest.mark.parametrize("recorded", RECORDED, ids=[each.parent.name for each in RECORDED])
def test_a_model_freed_by_any_release_runs_offline(recorded, tmp_path):
    library = Library(shutil.copytree(recorded, tmp_path / "models"))
    for name, expected in zip(NAMES, np.load(recorded / "logits.npy"), strict=True):
        found = logits(library.load(name, LoadOptions(backend="onnx", precision="auto")))[:256]
        assert np.corrcoef(found, expected)[0, 1] > 0.99  # processors round 8-bit activations differently
