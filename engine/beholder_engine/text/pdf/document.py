"""Reads the text layers of one document."""

import re
from dataclasses import dataclass
from typing import Self

from beholder_engine.media.items import Box
from beholder_engine.media.pdf import Pdf
from beholder_engine.media.pdf_content import read_content
from beholder_engine.media.pdf_words import tidy
from beholder_engine.text.layout import arrange
from beholder_engine.text.page import PageText
from beholder_engine.text.pdf.lines import build_lines
from beholder_engine.text.pdf.verdict import BROKEN, Verdict, judge
from beholder_engine.text.scripts import RIGHT_TO_LEFT

_HYPHENATION = re.compile(r"(?<=[^\W\d_])[\x02\ufffe\xad](?:\r\n)?(?=[^\W\d_A-Z])")


@dataclass(frozen=True)
class Skim:
    """A page's text for searching: in the order it was drawn, with no boxes, and with hyphenated words made whole."""

    text: str
    verdict: Verdict


@dataclass(frozen=True)
class Layer:
    """A page's text layer in the pixels of `Pdf.page`. `uncovered` is where there may be print that it lacks."""

    page: PageText
    verdict: Verdict
    uncovered: tuple[Box, ...]


class PdfText:
    """Keeps a document open and reads its pages' text, rendering nothing. Pages count from 0. Threads may share it."""

    def __init__(self, pdf: Pdf) -> None:
        self._pdf = pdf.keep_open()
        self.pages = pdf.pages

    def skim(self, index: int) -> Skim:
        content = read_content(self._pdf, index, with_words=False)
        verdict, _ = judge(content)
        if RIGHT_TO_LEFT.search(content.text):  # such words are often drawn in the order they are seen
            return Skim(self.layer(index).page.text, verdict)
        text = BROKEN.sub("", tidy(_HYPHENATION.sub("", content.text)))
        return Skim(text.replace("\r\n", "\n").strip(), verdict)

    def layer(self, index: int) -> Layer:
        content = read_content(self._pdf, index, with_words=True)
        verdict, uncovered = judge(content)
        page = arrange(PageText(content.size, build_lines(content.words, content.size), source="pdf"))
        return Layer(page, verdict, uncovered)

    def close(self) -> None:
        self._pdf.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
