"""Fills in, by OCR, what a page's text layer lacks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from beholder_engine.document.pdf.document import Layer
from beholder_engine.document.text.geometry import area, overlap
from beholder_engine.document.text.layout import arrange
from beholder_engine.document.text.line import Line
from beholder_engine.document.text.page import PageText
from beholder_engine.media.items import Box

_MIN_AGREEMENT = 0.6  # the share of a suspect layer's words that OCR must find too
_MAX_OVERLAP = 0.3


def complete(layer: Layer, recognise: Callable[[Sequence[Box]], PageText]) -> PageText:
    """All the text of a page. `recognise` runs OCR on parts of it, and is called only if something is uncovered."""
    if not layer.uncovered:
        return layer.page
    seen = recognise(layer.uncovered)
    if layer.verdict == "absent" or (layer.verdict == "garbage" and not _agree(layer.page, seen)):
        return seen
    if layer.verdict == "misread":  # unless it is in a script that OCR lacks
        return layer.page if seen.is_partly_unreadable or not seen.lines else seen
    known = [line.box for line in layer.page.lines]
    added = tuple(_not_in_layer(seen.lines, known))
    merged = replace(
        layer.page,
        lines=layer.page.lines + added,
        barcodes=seen.barcodes,
        source="mixed" if added else "pdf",
        unreadable=tuple(box for box in seen.unreadable if not _is_covered(box, known)),
    )
    return arrange(merged) if added else merged


def _agree(layer: PageText, seen: PageText) -> bool:
    """Part numbers and hashes look like garbage, but the layer spells them better than OCR does."""
    one, other = (Counter(word.text for line in page.lines for word in line.words) for page in (layer, seen))
    return (one & other).total() >= _MIN_AGREEMENT * one.total()


def _not_in_layer(lines: Sequence[Line], known: Sequence[Box]) -> Iterator[Line]:
    for line in lines:
        near = [box for box in known if overlap(box, line.box)]
        if words := [word for word in line.words if not _is_covered(word.box, near)]:
            yield line.keeping(words)


def _is_covered(box: Box, known: Sequence[Box]) -> bool:
    return sum(overlap(box, other) for other in known) > _MAX_OVERLAP * area(box)
