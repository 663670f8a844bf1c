"""Retrieval over whole documents: first the likely pages, by their words, then the passages on those."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass

from beholder_engine.cache.memory import LRUCache
from beholder_engine.grounding.intent import NOT_SEARCHED, without_page_numbers
from beholder_engine.grounding.pages import Page, plain_page
from beholder_engine.grounding.passages import passages_of
from beholder_engine.grounding.ranking import Hit, Query
from beholder_engine.grounding.terms import terms
from beholder_engine.media.document import Document
from beholder_engine.text.reader import OnProgress, TextReader

_WINDOW_LINES = 4  # about a passage with its context; windows overlap by half
_PLAIN_PAGE_LINES = 40
_MAX_PAGES_READ = 6

_indexes = LRUCache["DocumentIndex"](50_000_000, lambda index: 8 * len(index.text))


@dataclass(frozen=True)
class _Window:
    """A few lines of one page, as terms."""

    page: int
    terms: frozenset[str]


class DocumentIndex:
    """A document's words. A plain file is cut into pages for this, each of which starts with a table's header."""

    def __init__(self, document: Document, texts: dict[int, str], unread_figures: Sequence[int]) -> None:
        self.texts = _plain_pages(document) if document.text is not None else texts
        self.unread_figures = unread_figures  # the pages that may have more print than their text layer holds
        self.text: str = "\n".join(self.texts.values())
        self.windows = []
        for page, text in self.texts.items():
            lines = [terms(line) for line in text.splitlines()]
            for start in range(0, len(lines), _WINDOW_LINES // 2):
                self.windows.append(_Window(page, frozenset[str]().union(*lines[start : start + _WINDOW_LINES])))


class DocumentSearch:
    """Searches the documents of one conversation."""

    def __init__(self, reader: TextReader, on_progress: OnProgress) -> None:
        self._reader = reader
        self._on_progress = on_progress
        self._pages: dict[tuple[str, int, bool], Page] = {}

    def index(self, document: Document, *, with_figures: bool = False) -> DocumentIndex:
        """`with_figures` runs OCR on the pictures within pages that have a text layer, which is slow."""
        skims = self._reader.skim(document, self._on_progress)  # every time, so that this conversation owns them too
        unread = [number for number, skim in skims.items() if not skim.complete]
        key = (document.digest, document.name, document.pages, with_figures and bool(unread))
        if not (index := _indexes.get(key)):
            texts = {number: skim.text for number, skim in skims.items()}
            for done, number in enumerate(unread if with_figures else ()):
                self._on_progress(done, len(unread))
                texts[number] = self.page(document, number, with_figures=True).text
            _indexes.put(key, index := DocumentIndex(document, texts, unread))
        return index

    def page(self, document: Document, number: int, *, with_figures: bool = False) -> Page:
        key = (document.digest, number, with_figures)
        if key in self._pages:
            return self._pages[key]
        if document.picture is None:
            page = plain_page(document, self.index(document).texts[number])
        else:
            is_quick = not with_figures and number in self.index(document).unread_figures
            page = Page(
                document, number, (self._reader.layer if is_quick else self._reader.read)(document.picture(number))
            )
        return self._pages.setdefault(key, page)

    def search(
        self, documents: Sequence[Document], question: str, *, with_figures: bool = False
    ) -> tuple[Query, list[Hit]]:
        windows = [(each, w) for each in documents for w in self.index(each, with_figures=with_figures).windows]
        query = Query(without_page_numbers(question), [window.terms for _, window in windows], ignoring=NOT_SEARCHED)
        best: dict[tuple[Document, int], float] = {}
        for document, window in windows:
            if coverage := query.coverage(query.matched(window.terms)):
                best[document, window.page] = max(coverage, best.get((document, window.page), 0))
        likely = heapq.nlargest(_MAX_PAGES_READ, best, key=best.__getitem__)
        pages = [self.page(document, number, with_figures=with_figures) for document, number in likely]
        return query, query.rank(passage for page in pages for passage in passages_of(page))


def _plain_pages(document: Document) -> dict[int, str]:
    lines = (document.text or "").strip().splitlines()
    header = [lines.pop(0)] if document.name.lower().endswith((".csv", ".tsv")) and len(lines) > 1 else []
    starts = range(0, len(lines), _PLAIN_PAGE_LINES)
    return {n: "\n".join([*header, *lines[start : start + _PLAIN_PAGE_LINES]]) for n, start in enumerate(starts, 1)}
