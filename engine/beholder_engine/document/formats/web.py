"""HTML as blocks. Word, OpenDocument, EPUB, Markdown and e-mail all come this way."""

import base64
import io
import re
from contextlib import suppress
from typing import Any

from lxml import etree
from PIL import Image

from beholder_engine.document.layout.marks import as_plain_text
from beholder_engine.document.layout.segments import merged
from beholder_engine.document.pdf.annotations import SAFE_LINK
from beholder_engine.types.blocks import TICKED, UNTICKED, Block, Kind, Span, Style

_HIDDEN = {"head", "script", "style", "template", "svg"}
_INLINE = {
    *("a", "abbr", "b", "bdi", "big", "cite", "code", "del", "em", "font", "i", "ins", "kbd", "label", "mark"),
    *("q", "s", "small", "span", "strong", "sub", "sup", "time", "tt", "u", "var", "wbr", "link", "strike"),
}
_STYLES: dict[str, Style] = {"b": "bold", "strong": "bold", "i": "italic", "em": "italic", "code": "code"}
_UNSEEN = re.compile(r"display: *none|visibility: *hidden")
_PLAIN = Span("")
_MAX_SPAN = 100


def html_blocks(html: str) -> tuple[Block, ...]:
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    root = etree.fromstring(html.encode(errors="replace") or b" ", parser)
    return () if root is None else element_blocks(root)


def element_blocks(element: Any) -> tuple[Block, ...]:
    walk = _Walk()
    walk.visit(element, "paragraph", -1)
    return tuple(walk.blocks)


class _Walk:
    """Gathers text until an element that is not inline begins or ends."""

    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self._spans: list[Span] = []
        self._label = ""

    def visit(self, element: Any, kind: Kind, level: int, style: Span = _PLAIN) -> None:
        tag = str(element.tag)
        if tag in _HIDDEN or "hidden" in element.attrib or _UNSEEN.search(element.get("style") or ""):
            return
        if tag == "br" or (tag == "input" and element.get("type") in ("checkbox", "radio")):
            self._spans.append(Span("\n" if tag == "br" else TICKED if "checked" in element.attrib else UNTICKED))
            return
        if tag not in _INLINE:
            self._flush(kind, level)
        if tag == "img":
            self.blocks.append(figure(_embedded(element.get("src", "")), element.get("alt", "")))
            return
        if tag == "table" and (table := _table(element)):
            for caption in element.findall("caption"):
                self.visit(caption, "paragraph", level)
            self.blocks.append(table)
            return
        if re.fullmatch("h[1-6]", tag):
            kind, level = "heading", int(tag[1])
        elif tag in ("li", "pre"):
            kind, level = ("item", level + 1) if tag == "li" else ("code", level)
        if tag == "li" and element.getparent().tag == "ol":
            self._label = f"{element.getparent().index(element) + 1}."
        link = element.get("href", "") if tag == "a" and SAFE_LINK.fullmatch(element.get("href", "")) else style.link
        own = _STYLES.get(tag, style.style) if kind not in ("heading", "code") else "plain"
        style = Span("", own, style.struck or tag in ("s", "del", "strike"), link)
        self._add(element.text, kind, style)
        for child in element:
            self.visit(child, kind, level, style)
            self._add(child.tail, kind, style)
        if tag not in _INLINE:
            self._flush(kind, level)

    def _add(self, text: str | None, kind: Kind, style: Span) -> None:
        if kind != "code":
            is_spaced = not self._spans or self._spans[-1].text[-1].isspace()
            text = re.sub(r"\s+", " ", text or "").removeprefix(" " * is_spaced)
        self._spans += [style.with_text(text)] if text else []

    def _flush(self, kind: Kind, level: int) -> None:
        spans, self._spans = list(merged(self._spans)), []
        while spans and not spans[-1].text.strip():
            spans.pop()
        if spans:
            spans[0] = spans[0].with_text(spans[0].text.lstrip("\n"))
            spans[-1] = spans[-1].with_text(spans[-1].text.rstrip())
            spans = [each if kind == "code" else each.with_text(each.text.replace(" \n", "\n")) for each in spans]
            level *= kind in ("heading", "item")
            self.blocks.append(Block(kind=kind, spans=merged(spans), level=level, label=self._label))
            self._label = ""


def figure(image: bytes, description: str) -> Block:
    """Only a sound PNG or JPEG is carried over."""
    try:
        with Image.open(io.BytesIO(image), formats=("PNG", "JPEG")) as opened:
            opened.draft(None, (1, 1))
            opened.load()
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        image = b""
    return Block(kind="figure", image=image, label=" ".join(description.split()))


def _embedded(address: str) -> bytes:
    with suppress(ValueError):
        return base64.b64decode(address.partition(";base64,")[2])
    return b""


def _table(table: Any) -> Block | None:
    """A merged cell's text is in every cell that it covers. A table that only lays out a page is none."""
    found: dict[tuple[int, int], Any] = {}
    merges = []
    for number, row in enumerate(table.xpath("tr | */tr")):
        column = 0
        for cell in row.xpath("td | th"):
            while (number, column) in found:
                column += 1
            down, across = (int(n) if (n := cell.get(name, "")).isdecimal() else 1 for name in ("rowspan", "colspan"))
            covered = (
                (number + y, column + x) for y in range(min(down, _MAX_SPAN)) for x in range(min(across, _MAX_SPAN))
            )
            merges += [(number, column, min(down, _MAX_SPAN), min(across, _MAX_SPAN))] * (down * across > 1)
            found |= dict.fromkeys(covered, cell)
    height, width = (1 + max((at[axis] for at in found), default=0) for axis in (0, 1))
    if min(height, width) < 2:
        return None
    texts = {cell: _cell_text(cell) for cell in set(found.values())}  # only now, or nested layouts are read many times
    rows = tuple(tuple(texts.get(found.get((y, x)), "") for x in range(width)) for y in range(height))
    return Block(kind="table", rows=rows, merges=tuple(merges))


def _cell_text(cell: Any) -> str:
    text = " ".join(" ".join(map(" ".join, each.rows)) or _plain(each) for each in element_blocks(cell))
    return " ".join(text.split())


def _plain(block: Block) -> str:
    return block.label if block.kind == "figure" else "".join(map(as_plain_text, block.spans))
