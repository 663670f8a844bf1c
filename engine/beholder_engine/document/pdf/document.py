"""Reads the text layers of one document."""

import re
from dataclasses import dataclass

from beholder_engine.document.pdf.content import read_content
from beholder_engine.document.pdf.lines import build_lines
from beholder_engine.document.pdf.verdict import BROKEN, Verdict, is_misread_scan, judge
from beholder_engine.document.pdf.visibility import visible_words, with_tick_boxes
from beholder_engine.document.pdf.words import tidy
from beholder_engine.document.text.layout import arrange
from beholder_engine.document.text.page import PageText
from beholder_engine.document.text.scripts import RIGHT_TO_LEFT
from beholder_engine.media.items import Box
from beholder_engine.media.pdf import OpenPdf, Pdf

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
    """Reads a document's text layers. Pages count from 0. Threads may share it.

    The laying out happens in the decoder's process too, since a page can hold any number of words.
    """

    def __init__(self, pdf: Pdf) -> None:
        self._pdf = pdf
        self.pages = pdf.pages

    def skim(self, index: int) -> Skim:
        return self._pdf.call(_skim, index)

    def layer(self, index: int) -> Layer:
        return self._pdf.call(_layer, index)

    def has_drawings(self, index: int) -> bool:
        return self._pdf.call(_has_drawings, index)


def _has_drawings(pdf: OpenPdf, index: int) -> bool:
    return read_content(pdf, index, with_words=True).has_drawings


def _skim(pdf: OpenPdf, index: int) -> Skim:
    content = read_content(pdf, index, with_words=False)
    verdict, _ = judge(content)
    if RIGHT_TO_LEFT.search(content.text):  # such words are often drawn in the order they are seen
        return Skim(_layer(pdf, index).page.text, verdict)
    text = BROKEN.sub("", tidy(_HYPHENATION.sub("", content.text)))
    return Skim(text.replace("\r\n", "\n").strip(), verdict)


def _layer(pdf: OpenPdf, index: int) -> Layer:
    content = read_content(pdf, index, with_words=True)
    verdict, uncovered = judge(content)
    words = visible_words(pdf, index, content) if content.may_hide_text else content.words
    hidden = sum(any(map(str.isalnum, word.text)) for word in {*content.words} - {*words})
    lines = build_lines(with_tick_boxes(pdf, index, words), content.size)
    page = arrange(PageText(content.size, lines, source="pdf", hidden=hidden))
    if verdict != "garbage" and is_misread_scan(words):
        verdict, uncovered = "misread", ((0, 0, *content.size),)
    return Layer(page, verdict, uncovered)
