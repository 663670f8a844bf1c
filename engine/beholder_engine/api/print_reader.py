"""Reading print for a person or a program, with no chat model."""

import re
import threading
from bisect import bisect_left, bisect_right
from itertools import accumulate
from pathlib import Path

from beholder_engine.base.disk_cache import DEFAULT_BYTES, DiskCache
from beholder_engine.base.folders import cache_folder
from beholder_engine.document.reader import OnProgress, TextReader
from beholder_engine.document.text.geometry import union
from beholder_engine.document.text.page import PageText
from beholder_engine.document.text.scripts import folded
from beholder_engine.media.items import Box, Picture
from beholder_engine.retrieval.index import index_of
from beholder_engine.types.document import Document


class PrintReader:
    """Reads pictures and documents into the cache that models use, so that a later question does not wait for it.

    What is read for a `conversation` is deleted with it. Once `cancel` is set, reading raises `Cancelled`.
    """

    def __init__(
        self,
        conversation: str | None = None,
        *,
        cache: Path | None = None,
        cache_bytes: int = DEFAULT_BYTES,
        progress: OnProgress = lambda done, total: None,
        cancel: threading.Event | None = None,
        store: bool = True,
    ) -> None:
        disk = DiskCache(cache or cache_folder(), cache_bytes) if store else None
        self._reader = TextReader(disk, conversation, (cancel or threading.Event()).is_set, progress)

    def read(self, picture: Picture) -> PageText:
        return self._reader.read(picture)

    def find(self, picture: Picture, words: str) -> list[Box]:
        """Each place where they are printed, whatever their case and accents. A page with a text layer needs no OCR."""
        wanted = folded(words)
        if not wanted or wanted not in folded(self._reader.skim_page(picture).text):
            return []
        for read in (self._reader.layer, self._reader.read):
            printed = [word for line in read(picture).lines for word in line.words]
            ends = list(accumulate(len(folded(word.text)) for word in printed))
            found = re.finditer(re.escape(wanted), "".join(folded(word.text) for word in printed))
            runs = (printed[bisect_right(ends, each.start()) : bisect_left(ends, each.end()) + 1] for each in found)
            if boxes := [union(word.box for word in run) for run in runs]:
                return boxes
        return []

    def index(self, document: Document) -> str:
        """Make a document ready for questions, and return its words. Only scanned pages take long."""
        return index_of(document, self._reader).text
