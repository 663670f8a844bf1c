"""Blocks as HTML, which loads nothing and runs nothing."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from html import escape
from itertools import groupby
from typing import TYPE_CHECKING

import beholder_engine
from beholder.export.converted.cells import covered_cells, merged_rows
from beholder.export.converted.mathml import mathml

if TYPE_CHECKING:
    from beholder_engine import Block, Span

_TAGS = {"bold": "b", "italic": "i", "code": "code"}
_STYLE = """
:root { color-scheme: light dark; }
body { font: 17px/1.5 system-ui, sans-serif; max-width: 46em; margin: 2em auto; padding: 0 1em; }
table { border-collapse: collapse; margin: 1em 0; }
th, td { border: 1px solid #8886; padding: 0.3em 0.7em; text-align: start; }
img { max-width: 100%; }
mark { background: #fc34; color: inherit; }
pre { background: #8882; padding: 0.8em; overflow-x: auto; }
.formula { display: flex; align-items: center; gap: 1em; margin: 1em 0; }
.formula > :first-child { flex: 1; }
"""


def html_document(blocks: Iterable[Block], title: str) -> str:
    policy = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
    return (
        '<!doctype html>\n<meta charset="utf-8">\n<meta name="viewport" content="width=device-width">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        f"<title>{escape(title)}</title>\n<style>{_STYLE}</style>\n{_body(blocks)}\n"
    )


def _body(blocks: Iterable[Block]) -> str:
    parts = []
    for is_list, group in groupby(blocks, lambda block: block.kind == "item"):
        run = list(group)
        parts += [_list(run)] if is_list else [_block(block) for block in run]
    return "\n".join(parts)


def _block(block: Block) -> str:
    if block.kind == "table":
        return _table(block)
    if block.kind == "figure":
        source = f' src="{beholder_engine.data_url(block.image)}"' if block.image else ""
        caption = f"<figcaption>{_inline(block.spans)}</figcaption>" if block.spans else ""
        return f'<figure><img{source} alt="{escape(block.label)}">{caption}</figure>'
    if block.kind == "code":
        return f"<pre><code>{escape(block.text)}</code></pre>"
    if block.kind == "formula":
        number = f" <span>({escape(block.label)})</span>" if block.label else ""
        return f'<p class="formula">{_formula(block.text, display=True)}{number}</p>'
    tag = f"h{block.level}" if block.kind == "heading" else "p"
    return f'<{tag} dir="auto">{_inline(block.spans)}</{tag}>'


def _table(table: Block) -> str:
    covered = covered_cells(table)
    spans = {(y, x): f' rowspan="{down}" colspan="{across}"' for y, x, down, across in table.merges}
    html = ""
    for y, row in enumerate(merged_rows(table)):
        tag = "td" if y else "th"
        shown = ((spans.get((y, x), ""), escape(text)) for x, text in enumerate(row) if (y, x) not in covered)
        html += f"<tr>{''.join(f'<{tag}{size}>{text}</{tag}>' for size, text in shown)}</tr>\n"
    return f'<table dir="auto">\n{html}</table>'


def _list(items: Sequence[Block]) -> str:
    """Each item is followed by those nested in it."""
    level = items[0].level
    starts = [at for at, item in enumerate(items) if item.level <= level]
    html = ""
    for is_numbered, group in groupby(enumerate(starts), lambda start: _number(items[start[1]]) is not None):
        own = list(group)
        html += f'<ol start="{_number(items[own[0][1]])}">' if is_numbered else "<ul>"
        for index, at in own:
            item = items[at]
            nested = items[at + 1 : starts[index + 1] if index + 1 < len(starts) else None]
            label = f"{escape(item.label)} " if item.label and not is_numbered else ""
            value = f' value="{_number(item)}"' if is_numbered else ""
            html += f"\n<li{value}>{label}{_inline(item.spans)}{_list(nested) if nested else ''}</li>"
        html += "\n</ol>" if is_numbered else "\n</ul>"
    return html


def _number(item: Block) -> int | None:
    digits = item.label.rstrip(".)")
    return int(digits) if digits.isdecimal() else None


def _inline(spans: Sequence[Span]) -> str:
    html = ""
    for span in spans:
        text = escape(span.text).replace("\n", "<br>")
        if span.style == "math":
            html += _formula(span.text, display=False)
        else:
            for tag in filter(None, (_TAGS.get(span.style), "s" * span.struck, "mark" * span.unsure)):
                text = f"<{tag}>{text}</{tag}>"
            html += f'<a href="{escape(span.link)}">{text}</a>' if span.link else text
    return html


def _formula(latex: str, *, display: bool) -> str:
    return mathml(latex, display=display) or f"<code>{escape(latex)}</code>"
