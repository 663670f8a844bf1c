"""The OCR pipeline: detect, orient, recognise, judge, arrange."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from statistics import fmean, median

from PIL import Image

from beholder_engine.base.errors import Cancelled
from beholder_engine.document.ocr.detection import Detection
from beholder_engine.document.ocr.legibility import Judged, judge
from beholder_engine.document.ocr.orientation import page_angle, read_line, with_neighbours_height
from beholder_engine.document.ocr.recognition import Reading, Recogniser
from beholder_engine.document.ocr.search import find_lines
from beholder_engine.document.ocr.strays import find_lone_figures, find_strays, is_code, is_figure
from beholder_engine.document.ocr.strips import cut_strip
from beholder_engine.document.ocr.warps import doubled, flattened
from beholder_engine.document.ocr.words import Token, split_words
from beholder_engine.document.text.barcodes import read_barcodes
from beholder_engine.document.text.geometry import Rect, Size, holds_centre, union
from beholder_engine.document.text.layout import arrange
from beholder_engine.document.text.line import Line, Word
from beholder_engine.document.text.page import Barcode, PageText
from beholder_engine.media.items import Box
from beholder_engine.models.ocr_networks import DETECTOR, Network

MAX_LINES = 3000  # bounds memory and time; the smallest lines beyond it are reported as unreadable
_MIN_LINE_HEIGHT = 9  # in pixels
_MAX_DOUBLED_PIXELS = 2_500_000
_MAX_LOST = 0.1
_BENT = 2.0
_MIN_CELL_GAP = 1.5  # in heights of the ink


class Ocr:
    """Reads the print and the codes on pictures. Networks load on first need, and threads may share one reader."""

    def __init__(self, threads: int = 1) -> None:
        self._threads = max(1, threads)
        self._detector = Network(DETECTOR, self._threads)
        self._recogniser = Recogniser()

    def read(
        self,
        image: Image.Image,
        cancelled: Callable[[], bool] = lambda: False,
        on_progress: Callable[[int, int], None] = lambda done, total: None,
        *,
        regions: Sequence[Box] = (),
    ) -> PageText:
        """Print is looked for in `regions`, which must not overlap, or else everywhere. Raises `Cancelled`.

        Any thread may ask `cancelled`. `on_progress` counts lines, on the caller's thread.
        """

        def check() -> None:
            if cancelled():
                raise Cancelled

        check()
        image = image if image.mode == "RGB" else image.convert("RGB")
        barcodes = read_barcodes(image)
        find = partial(self._find, barcodes=barcodes, check=check)
        found = find(image, regions)
        is_whole = list(regions) in ([], [(0, 0, *image.size)])
        page = self._page(image, found, check, on_progress)
        is_tiny = len(page.lines) > 3 and median(each.height for each in page.lines) < _MIN_LINE_HEIGHT
        if is_whole and is_tiny and not barcodes and image.width * image.height <= _MAX_DOUBLED_PIXELS:
            warp = doubled(image)
            return warp.undone(self._page(warp.image, find(warp.image, ()), check, on_progress))
        printed = [each.rect.box(image.size) for each in found]
        is_in_doubt = page.unreadable_share > _MAX_LOST or any(_is_bent(each, page) for each in found)
        if is_whole and is_in_doubt and (flat := flattened(image, printed)):
            other = flat.undone(self._page(flat.image, find(flat.image, ()), check, on_progress))
            page = max(page, other, key=_sure_letters)
        return replace(page, barcodes=barcodes)

    def _find(
        self, image: Image.Image, regions: Sequence[Box], barcodes: Sequence[Barcode], check: Callable[[], None]
    ) -> list[Detection]:
        """The largest first."""
        found = [line for region in regions or [(0, 0, *image.size)] for line in self._detect(image, region, check)]
        found = [each for each in found if not any(holds_centre(c.box, each.rect.box(image.size)) for c in barcodes)]
        return sorted(found, key=lambda each: -each.rect.length * each.rect.height)

    def _page(
        self,
        image: Image.Image,
        found: Sequence[Detection],
        check: Callable[[], None],
        report: Callable[[int, int], None],
    ) -> PageText:
        unreadable = [each.rect.box(image.size) for each in found[MAX_LINES:]]
        judged = self._recognise(image, found[:MAX_LINES], check, report) if found else []
        check()
        unreadable += [each.reading.strip.rect.box(image.size) for each in judged if each.lost]
        lines = [line for each in judged if each.tokens for line in _lines(each, image.size)]
        check()
        unreadable.sort(key=lambda box: (box[1], box[0]))
        return arrange(PageText(image.size, tuple(lines), source="ocr", unreadable=tuple(unreadable)))

    def _detect(self, image: Image.Image, region: Box, check: Callable[[], None]) -> Iterator[Detection]:
        part = image if region == (0, 0, *image.size) else image.crop(region)
        for line in find_lines(self._detector, part, check):
            yield replace(line, rect=line.rect._replace(x=line.rect.x + region[0], y=line.rect.y + region[1]))

    def _recognise(
        self,
        image: Image.Image,
        found: Sequence[Detection],
        check: Callable[[], None],
        report: Callable[[int, int], None],
    ) -> list[Judged]:
        done: dict[Rect, Reading] = {}

        def read(rect: Rect) -> Reading:
            if rect not in done:
                done[rect] = self._recogniser.read(*cut_strip(image, rect), check)
            return done[rect]

        rects = [each.rect for each in found]
        report(0, len(rects))
        angle = page_angle(rects, read)
        readings = []
        pool = ThreadPoolExecutor(self._threads, "ocr")
        try:
            for reading in pool.map(lambda rect: read_line(rect, angle, read), with_neighbours_height(rects, angle)):
                readings.append(reading)
                report(len(readings), len(rects))
        finally:
            pool.shutdown(cancel_futures=True)
        judged = judge(readings, [each.score for each in found], angle)
        strays = filter(is_code, map(read, find_strays(image, judged)))
        judged += [Judged(each, split_words(each, monospace=True), lost=False, monospace=True) for each in strays]
        figures = filter(is_figure, map(read, find_lone_figures(image, judged)))
        return judged + [
            Judged(each, split_words(each, monospace=False), lost=False, monospace=False) for each in figures
        ]


def _is_bent(line: Detection, page: PageText) -> bool:
    """A long line that curves has a box far taller than the print."""
    usual = median(each.height for each in page.lines) if page.lines else 0
    return (
        line.rect.length > 0.4 * page.size[0]
        and line.rect.height > _BENT * usual
        and line.rect.length > 4 * line.rect.height
    )


def _sure_letters(page: PageText) -> float:
    return sum(len(word.text) * word.confidence**2 for line in page.lines for word in line.words)


def _lines(judged: Judged, size: Size) -> Iterator[Line]:
    strip = judged.reading.strip
    for tokens in _cells(judged.tokens, _MIN_CELL_GAP * len(strip.ink)):
        words = [
            Word(each.text, strip.span(each.start, each.end).box(size), round(each.confidence, 3)) for each in tokens
        ]
        rect = strip.span(tokens[0].start, tokens[-1].end)
        yield Line(
            text="".join(" " * each.spaced + each.text for each in tokens).lstrip(),
            box=union(word.box for word in words),
            words=tuple(words),
            confidence=round(fmean(each.confidence for each in tokens), 3),
            height=round(rect.height, 1),
            angle=round(rect.angle, 2) % 360,
            monospace=judged.monospace,
        )


def _cells(tokens: Sequence[Token], min_gap: float) -> list[list[Token]]:
    """The detector sometimes runs a line on across a table's cells."""
    cells = [[tokens[0]]]
    for token in tokens[1:]:
        if token.start - cells[-1][-1].end > min_gap:
            cells.append([])
        cells[-1].append(token)
    return cells
