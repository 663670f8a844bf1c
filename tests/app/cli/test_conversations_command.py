import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from beholder.cli.main import beholder
from beholder_engine import InputError

DATA = Path(__file__).parents[2] / "released" / "812ad02" / "data"


def run(*arguments):
    return CliRunner().invoke(beholder, ["conversations", *map(str, arguments)], catch_exceptions=False).stdout


def test_with_nothing_saved_the_list_is_empty_and_no_database_is_made(home):
    assert (run("list"), json.loads(run("list", "--json"))) == ("", [])
    assert not list(home.iterdir())


def test_conversations_are_listed_and_exported_whole(home, tmp_path):
    shutil.copytree(DATA, home)
    (listed,) = [each for each in json.loads(run("list", "--json")) if each["id"] == "holiday"]
    assert list(listed) == ["id", "title", "updated"] and listed["title"] in run("list")
    markdown = run("export", "holi")
    assert markdown.startswith("# Holiday in Łódź") and markdown.count("data:image/jpeg") == 3
    whole = json.loads(run("export", "holiday", "--format", "json"))
    assert len(whole["messages"]) == 7 and Path(whole["messages"][0]["attachments"][0]["path"]).is_file()
    run("export", "holiday", "--out", tmp_path / "a.html")
    assert (tmp_path / "a.html").read_text("utf-8").startswith("<!doctype html>")
    for arguments, refusal in ((["holiday", "--out", tmp_path / "a.html"], "exists"), (["x"], "no conversation")):
        with pytest.raises(InputError, match=refusal):
            run("export", *arguments)
    shutil.rmtree(home / "attachments")
    assert run("export", "holiday").count("can no longer be read") == 3
