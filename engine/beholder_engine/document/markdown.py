"""Blocks as Markdown: CommonMark, with pipe tables and LaTeX between dollar signs. Print never becomes markup."""

import base64
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from urllib.parse import quote

from beholder_engine.types.blocks import TICKED, UNTICKED, Block, Span

# Only what could be taken for markup is escaped, so that the source stays easy to read.
_ALWAYS = r"\\(?=[^\w\s]|_|$)|`|<(?=[A-Za-z/!?]|[^\s<>]*@|$)|&(?=#?\w+;|$)|~(?=~|$)|(?<=~)~|(?<=\])[(:](?<!\]:)"
_STARS = r"(?<!\s)\*|\*(?!\s)"
_UNDERSCORES = r"(?<![^\W_])_|_(?![^\W_])"
_DOLLAR_PAIR = re.compile(r"\$\$|\$\S(.*\S)?\$(?!\d)", re.DOTALL)
_LINE_START = re.compile(r"(?m)^(\d{1,9}(?=[.)](?:\s|$))|(?=#{1,6}(?:\s|$)|>|[-+*](?:\s|$)|[-=*_|: ]+$|\[[^\]]*\]:))")
_NUMBER = re.compile(r"\d{1,9}[.)]")


def to_markdown(blocks: Iterable[Block], *, embed_figures: bool = False) -> Iterator[str]:
    """A piece for each block, as it comes. Joined, they are the document. A figure not embedded has no address."""
    before: Block | None = None
    indents = [0]  # of the items of each level
    for block in blocks:
        is_tight = (
            before and before.kind == block.kind == "item" and not (block.level > before.level and _starts_late(block))
        )
        if block.kind == "item":
            del indents[block.level + 1 :]
            marker = block.label if _NUMBER.fullmatch(block.label) else "-"
            label = [Span(f"{block.label} ")] if block.label not in ("", marker) else []
            indent = indents[-1] + len(marker) + 1
            text = " " * indents[-1] + f"{marker} " + _lines([*label, *block.spans]).replace("\n", "\n" + " " * indent)
            indents.append(indent)
        else:
            indents = [0]
            text = _figure(block, embed_figures) if block.kind == "figure" else _block(block)
        yield ("" if before is None or is_tight else "\n") + text + "\n"
        before = block


def _starts_late(item: Block) -> bool:
    """Only a list that starts at 1 may follow a line of text directly."""
    return bool(_NUMBER.fullmatch(item.label)) and item.label[:-1] != "1"


def data_url(image: bytes) -> str:
    kind = "png" if image[1:4] == b"PNG" else "jpeg"
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"


def _figure(block: Block, is_embedded: bool) -> str:
    words = re.sub(r"(?<!\\)[][]", r"\\\g<0>", _inline([Span(block.label or "Figure")]))
    address = data_url(block.image) if is_embedded and block.image else ""
    return f"![{words}]({address})\n\n{_lines(block.spans)}".rstrip()


def _block(block: Block) -> str:
    if block.kind == "heading":
        return "#" * block.level + " " + re.sub(r"#$", r"\\#", " ".join(_inline(block.spans).split()))
    if block.kind == "formula":
        tag = f" \\tag{{{block.label}}}" if block.label else ""
        return f"$$\n{block.text}{tag}\n$$"
    if block.kind == "code":
        fence = _fence(block.text, 3)
        return f"{fence}\n{block.text}\n{fence}"
    if block.kind == "table":
        cells = [[_inline([Span(" ".join(cell.split()))]).replace("|", "\\|") for cell in row] for row in block.rows]
        return "\n".join(f"| {' | '.join(row)} |" for row in (cells[0], ["---"] * len(cells[0]), *cells[1:]))
    return _lines(block.spans)


def _lines(spans: Sequence[Span]) -> str:
    lines = (line.strip() for line in _inline(spans).split("\n"))
    return "  \n".join(_LINE_START.sub(r"\1\\", line) for line in lines if line)


def _inline(spans: Sequence[Span]) -> str:
    text = ""
    for (is_struck, link), run in groupby(spans, lambda span: (span.struck, span.link)):
        part = _styled(list(run), spans)
        start, core, end = part.partition(part.strip()) if part.strip() else (part, "", "")
        core = f"~~{core}~~" if is_struck and core else core
        if link and core:
            core = re.sub(r"(?<!\\)[][]", r"\\\g<0>", core)
            text, start = re.sub("!$", r"\\!", text + start), ""
            core = f"[{core}]({quote(link, safe=':/?#@!$&*+,;=%~')})"
        text += start + core + end
    return re.sub(f"[{UNTICKED}☑{TICKED}]", lambda box: "[ ]" if box[0] == UNTICKED else "[x]", text)


def _styled(spans: Sequence[Span], among: Sequence[Span]) -> str:
    whole = "".join(span.text for span in among if span.style not in ("math", "code"))
    styles = {span.style for span in among}
    patterns = [_ALWAYS, _UNDERSCORES]
    patterns += [_STARS] * (whole.count("*") > 1 or bool(styles & {"bold", "italic"}))
    patterns += [r"\$"] * ("math" in styles or bool(_DOLLAR_PAIR.search(whole)))
    patterns += [r"^\("] * (len(among) > 1 and "](" in whole)
    markup = re.compile("|".join(patterns))
    text = ""
    for at, span in enumerate(spans):
        after = spans[at + 1].text[:1] if at + 1 < len(spans) else " "
        if span.style == "math":
            text += f"${span.text}$" + " " * after.isdigit()
        elif span.style == "code":
            pad = " " * ("`" in span.text)
            text += _fence(span.text, 1) + pad + span.text.replace("\n", " ") + pad + _fence(span.text, 1)
        else:
            escaped = markup.sub(lambda found: "\\" + found[0], span.text)
            for line in escaped.splitlines(keepends=True):
                text += line if span.style == "plain" else _emphasised(line, span.style == "bold", text[-1:], after)
    return text


def _emphasised(text: str, is_bold: bool, before: str, after: str) -> str:
    """Left plain where CommonMark would show the asterisks."""
    core = text.strip()
    start, _, end = text.partition(core) if core else ("", "", "")
    edges = ((core[:1], start or before), (core[-1:], end or after))
    if (
        not any(map(str.isalnum, core))
        or (start or before) == "*"
        or any(_is_mark(inner) and outer.isalnum() for inner, outer in edges)
    ):
        return text
    stars = "**" if is_bold else "*"
    return f"{start}{stars}{core}{stars}{end}"


def _is_mark(character: str) -> bool:
    return unicodedata.category(character)[0] in "PS"


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])
