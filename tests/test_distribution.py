import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path


def test_the_wheel_answers_outside_the_checkout(tmp_path, tiny_vision, photo):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=Path(__file__).parents[1], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        assert {"beholder_resources/style.qss", "beholder_resources/presets/1-receipt.json"} <= set(wheel.namelist())
        assert "beholder_resources/manual/guide.md" in wheel.namelist()
    program = f"import beholder_resources as r; assert r.__file__.startswith({str(tmp_path)!r})\n"
    program += "from beholder.cli.main import main; main()"
    command = [
        sys.executable,
        "-c",
        program,
        "ask",
        "--model",
        tiny_vision,
        "-i",
        photo(),
        "--max-tokens",
        "2",
        "--json",
        "?",
    ]
    printed = subprocess.check_output(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path / "site")})
    assert json.loads(printed)["tiles_encoded"] == 5
