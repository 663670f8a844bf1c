import sys

import pytest

from beholder.cli.main import main


@pytest.fixture
def run(capsys, monkeypatch, library, tiny_vision):
    library.install(tiny_vision)

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["beholder", *map(str, arguments)])
        with pytest.raises(SystemExit) as end:
            main()
        printed = capsys.readouterr()
        assert end.value.code == status, printed.err
        return printed

    return run
