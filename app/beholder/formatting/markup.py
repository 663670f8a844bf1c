"""Markdown to HTML that holds no markup of the writer's, and loads nothing."""

import html
from collections.abc import Sequence
from functools import cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

_MAX_HIGHLIGHTED_LENGTH = 20_000


def to_html(text: str, *, dark: bool = False) -> str:
    return str(_parser().render(text, {"style": "github-dark" if dark else "default"}))


def plain_html(text: str) -> str:
    return f'<div style="white-space: pre-wrap">{html.escape(text)}</div>'


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])
    parser.validateLink = lambda url: url.lower().startswith(("https://", "http://"))  # type: ignore[method-assign]
    parser.add_render_rule("image", _image)
    parser.add_render_rule("fence", _code)
    parser.add_render_rule("code_block", _code)
    parser.add_render_rule("table_open", lambda *_: '<table class="grid" cellspacing="0">')
    return parser


def _image(_renderer: Any, tokens: Sequence[Token], index: int, _options: Any, _env: Any) -> str:
    return html.escape(f"[picture: {tokens[index].content or tokens[index].attrs['src']}]")


def _code(_renderer: Any, tokens: Sequence[Token], index: int, _options: Any, env: dict[str, str]) -> str:
    code = tokens[index].content.rstrip("\n")
    language = tokens[index].info.strip().partition(" ")[0]
    body = html.escape(code)
    if language and len(code) <= _MAX_HIGHLIGHTED_LENGTH:
        try:
            formatter = HtmlFormatter(nowrap=True, noclasses=True, style=env["style"])
            body = highlight(code, get_lexer_by_name(language), formatter).rstrip("\n")
        except ClassNotFound:
            pass
    # In a table, since that is the only box that Qt's rich text can pad.
    return f'<table class="code" width="100%" cellspacing="0"><tr><td class="code"><pre>{body}</pre></td></tr></table>'
