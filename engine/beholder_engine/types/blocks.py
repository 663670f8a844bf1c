"""The blocks that a page is made of."""

from dataclasses import dataclass, field, replace
from typing import Literal

from beholder_engine.media.items import Box

Style = Literal["plain", "bold", "italic", "code", "math"]
Kind = Literal["heading", "paragraph", "item", "table", "code", "formula", "figure"]
Reason = Literal["header", "footer", "page number", "line number", "note in the margin"]
Merge = tuple[int, int, int, int]  # a cell's row and column, and how many of each it covers
UNTICKED, TICKED = "☐", "☒"


@dataclass(frozen=True)
class Span:
    """A run of text in one style. The text of "math" is LaTeX; no other holds markup."""

    text: str
    style: Style = "plain"
    struck: bool = False
    link: str = ""  # a web or an e-mail address
    unsure: bool = False  # OCR doubted it

    def with_text(self, text: str) -> "Span":
        return replace(self, text=text)


@dataclass(frozen=True, kw_only=True)
class Block:
    """A heading, a paragraph, a list's item, a table, a listing, a displayed formula, or a figure and its caption."""

    kind: Kind
    box: Box = (0, 0, 0, 0)  # in the pixels of its page's picture, if there is one
    spans: tuple[Span, ...] = ()  # a line break that was meant is "\n"
    rows: tuple[tuple[str, ...], ...] = ()  # of a table, all of one length; the first is its header
    merges: tuple[Merge, ...] = ()  # of a table. The cells that one covers are empty, or repeat it.
    image: bytes = field(default=b"", repr=False)  # of a figure: a PNG or a JPEG
    level: int = 0  # of a heading, from 1; of an item, how deep it is nested, from 0
    label: str = ""  # an item's printed number, letter or box, a formula's number, or the words within a figure
    unfinished: bool = False  # it may go on in the next column or on the next page
    continues: bool = False  # it may be the rest of such a block

    @property
    def text(self) -> str:
        return "".join(span.text for span in self.spans)


@dataclass(frozen=True)
class LeftOut:
    """Print that is no part of a page's text, and why."""

    text: str
    reason: Reason
    box: Box


@dataclass(frozen=True, kw_only=True)
class ConvertedPage:
    """One page's blocks, in reading order."""

    number: int  # from 1
    blocks: tuple[Block, ...]
    left_out: tuple[LeftOut, ...] = ()
    notes: tuple[str, ...] = ()  # for the reader: what is missing or doubtful
    needs_helper: bool = False  # it has formulas that only the helper model can read, and there was none

    @property
    def margins(self) -> tuple[str, ...]:
        return tuple(each.text for each in self.left_out)

    def with_margins(self) -> "ConvertedPage":
        """With what was left out put back, above the text or below it."""
        top = min((each.box[1] for each in self.blocks), default=0)
        back = [Block(kind="paragraph", box=each.box, spans=(Span(each.text),)) for each in self.left_out]
        above, below = ([each for each in back if (each.box[1] < top) == side] for side in (True, False))
        return replace(self, blocks=(*above, *self.blocks, *below), left_out=())
