import re
from pathlib import Path

import beholder_engine


def test_every_public_name_exists_and_is_documented():
    manual = (Path(__file__).parents[2] / "docs" / "library.md").read_text(encoding="utf-8")
    for name in beholder_engine.__all__:
        assert getattr(beholder_engine, name).__name__ == name
        assert re.search(rf"`{name}\b", manual), name
