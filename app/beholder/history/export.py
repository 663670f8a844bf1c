"""A conversation as one file that stands alone, pictures included."""

import base64
import html
import re

from markdown_it import MarkdownIt

from beholder.formatting.markup import plain_html, to_html
from beholder.formatting.previews import jpeg_of
from beholder.history.attachments import Attachments
from beholder.history.records import Attachment, Conversation, StoredMessage

_PICTURE_EDGE = 1600
_PAGE = """<!doctype html>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
body {{ font: 16px/1.55 system-ui, sans-serif; max-width: 46rem; margin: 3rem auto; padding: 0 1rem; color: #1d1f24 }}
h2 {{ font-size: .85rem; color: #666b76; margin: 2rem 0 .5rem }}
img {{ max-width: 100%; max-height: 28rem; border-radius: 10px; margin: 0 .5rem .5rem 0 }}
.grid td, .grid th {{ border: 1px solid #dcdee3; padding: .3rem .7rem }}
td.code {{ background: #f3f4f6; padding: 0 1rem }} pre {{ white-space: pre-wrap }}
</style>
<h1>{title}</h1>
{body}
"""


def as_html(conversation: Conversation, attachments: Attachments) -> str:
    parts = [f"<h2>System prompt</h2>{plain_html(conversation.system_prompt)}"] if conversation.system_prompt else []
    for entry in conversation.path():
        parts.append(f"<h2>{html.escape(_speaker(entry))}</h2>")
        parts += (
            f'<img alt="{html.escape(a.name)}" src="{_data_url(a, attachments)}">'
            for a in entry.attachments
            if not a.is_text
        )
        parts += (f"<p>{html.escape(_described(each))}</p>" for each in entry.attachments if each.pages)
        parts.append(plain_html(entry.text) if _is_literal(entry) else to_html(entry.text))
    return _PAGE.format(title=html.escape(conversation.title), body="\n".join(parts))


def as_markdown(conversation: Conversation, attachments: Attachments) -> str:
    parts = [f"# {_escaped(conversation.title)}"]
    if conversation.system_prompt:
        parts += ["## System prompt", _escaped(conversation.system_prompt)]
    for entry in conversation.path():
        parts.append(f"## {_escaped(_speaker(entry))}")
        parts += (
            f"![{_escaped(each.name)}]({_data_url(each, attachments)})"
            for each in entry.attachments
            if not each.is_text
        )
        parts += (_escaped(_described(each)) for each in entry.attachments if each.pages)
        parts.append(_escaped(entry.text) if _is_literal(entry) else _inert(entry.text))
    return "\n\n".join(filter(None, parts)) + "\n"


def _speaker(entry: StoredMessage) -> str:
    return "You" if entry.role == "user" else str(entry.facts.get("model", "Model"))


def _is_literal(entry: StoredMessage) -> bool:
    return entry.role == "user" or entry.guide.kind != "free" or entry.facts.get("verbatim", False)


def _described(document: Attachment) -> str:
    return f"Attached: {document.name}" + ("" if document.is_text else f", {document.pages} pages")


def _data_url(attachment: Attachment, attachments: Attachments) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(jpeg_of(attachments.media(attachment), _PICTURE_EDGE)).decode()


def _escaped(text: str) -> str:
    marked = re.sub(r"[\\`*_\[\]<>#|~&]|^[ \t]*[-+=]", lambda m: f"{m[0][:-1]}\\{m[0][-1]}", text, flags=re.MULTILINE)
    return marked.replace("\n", "  \n")


def _inert(text: str) -> str:
    """An answer keeps its Markdown, unless another viewer would find HTML or a picture to load in it."""
    tokens = MarkdownIt("commonmark").parse(text + "\n\nend")
    kinds = {each.type for token in tokens for each in (token, *(token.children or ()))}
    left_open = tokens[-1].type == "fence"  # it would swallow the messages after it
    if not left_open and not kinds & {"html_block", "html_inline", "image"}:
        return text
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}\n{text}\n{fence}"
