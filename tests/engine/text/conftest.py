import pytest

from beholder_engine.text.ocr import Ocr


@pytest.fixture(scope="session")
def ocr():
    return Ocr(threads=2)
