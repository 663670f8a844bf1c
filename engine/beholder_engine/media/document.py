"""Long documents and text files, of which a model is shown only the passages that bear on the question."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from beholder_engine.media.items import Picture


@dataclass(frozen=True, kw_only=True)
class Document:
    """Pages of a PDF or a TIFF, or the text of a plain file, which counts as one page. Made by `read_document`."""

    name: str
    digest: str  # equal digests mean equal content
    pages: tuple[int, ...]  # from 1
    picture: Callable[[int], Picture] | None = field(default=None, compare=False, repr=False)  # of a page
    text: str | None = field(default=None, compare=False, repr=False)  # of a plain file
