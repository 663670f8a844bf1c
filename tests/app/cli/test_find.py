import json
import sys

import pytest

from beholder.cli.main import main
from tests.support.indexing import count_embeddings, typed_pdf


@pytest.fixture
def find(capsys, monkeypatch, tiny_embedder):
    def find(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["beholder", "find", *map(str, arguments)])
        with pytest.raises(SystemExit) as end:
            main()
        printed = capsys.readouterr()
        assert end.value.code == status, printed.err
        return printed

    return find


def test_find_installs_indexes_what_is_new_and_prints_matches(find, photo, monkeypatch):
    folder = photo().parent
    (folder / "trip.pdf").write_bytes(typed_pdf("Hotel", "Boarding pass Lisbon"))
    (folder / "broken.jpg").write_bytes(b"\xff\xd8\xff")
    assert json.loads(find("--folder", folder, "lisbon", "--json", "--no-text").out) == []
    embedded = count_embeddings(monkeypatch)
    printed = find("--folder", folder, "lisbon", "--json")
    (record,) = json.loads(printed.out)
    assert record == {"file": str(folder / "trip.pdf"), "page": 2, "score": record["score"]} and 0 < record["score"] < 1
    assert "Skipped" in printed.err and "broken.jpg" in printed.err and not embedded
    assert find("lisbon").out.endswith(f"{folder / 'trip.pdf'}, page 2\n")
    nothing = find("tractor")
    assert not nothing.out and "Nothing fits" in nothing.err
    assert len(find("tractor", "--closest", "--limit", 2).out.splitlines()) == 2
    assert json.loads(find("--like", photo(folder=folder.parent), "--json", "--limit", 1).out)[0].keys() == {
        "file",
        "score",
        "duplicate",
    }
    find("--forget", "--folder", folder)
    assert "--folder" in find("lisbon", status=2).err


def test_bad_input_is_refused_before_any_download(find, library, tmp_path):
    here = ("--folder", tmp_path)
    for arguments in (
        here,
        (*here, " "),
        ("--folder", tmp_path / "no", "dog"),
        ("--like", tmp_path),
        ("--forget", *here),
    ):
        find(*arguments, status=2)
    assert not library.helpers()[0].installed
