import pytest

from beholder_engine import LoadOptions
from tests.support.indexing import Album, count_embeddings


@pytest.fixture
def album(library, tiny_embedder, tmp_path):
    library.install(tiny_embedder)
    album = Album(tmp_path / "Álbum 100%", library.load_embedder(None, LoadOptions(threads=1)))
    yield album
    album.store.close()


@pytest.fixture
def embedded(monkeypatch):
    return count_embeddings(monkeypatch)
