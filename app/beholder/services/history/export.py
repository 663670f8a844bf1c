"""A conversation as one file that stands alone, pictures included."""

import base64
import html
import json
import re
from collections.abc import Iterator
from typing import Any

from markdown_it import MarkdownIt

from beholder.export.markup import plain_html, to_html
from beholder.export.previews import jpeg_of
from beholder.export.text import describe_not_found, describe_passage, describe_place
from beholder.services.history.attachments import Attachments
from beholder.services.history.records import Attachment, Conversation, StoredMessage
from beholder.services.review.stored import record_of
from beholder_engine import InputError

_PICTURE_EDGE = 1600
_MAX_SOURCES = 10
_JSON_FORMAT = 1
_LOST = "can no longer be read."
_MAY_LOAD = re.compile(r"!\[|<(?!https?://[^\s<>]*>)[A-Za-z/!?]|(```|~~~)\s*mermaid")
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
td {{ padding-right: 1rem }} .doubt {{ color: #8f5400 }} .source {{ color: #5c616c; font-size: .9rem }}
td.code {{ background: #f3f4f6; padding: 0 1rem }} pre {{ white-space: pre-wrap }}
</style>
<h1>{title}</h1>
{body}
"""


def as_html(conversation: Conversation, attachments: Attachments) -> str:
    parts = [f"<h2>System prompt</h2>{plain_html(conversation.system_prompt)}"] if conversation.system_prompt else []
    for entry in conversation.path():
        parts.append(f"<h2>{html.escape(_speaker(entry))}</h2>")
        for name, url in _pictures(entry, attachments):
            name = html.escape(name)
            parts.append(f'<img alt="{name}" src="{url}">' if url else f"<p>{name} {_LOST}</p>")
        parts += (f"<p>{html.escape(_described(each))}</p>" for each in entry.attachments if each.pages)
        parts.append(plain_html(entry.text) if _is_literal(entry) else to_html(entry.text))
        bars = (
            f'<tr><td>{html.escape(option)}<td><meter value="{share:.3f}"></meter><td>{share:.0%}'
            for option, share in _probabilities(entry)
        )
        parts += [f"<table>{rows}</table>"] if (rows := "".join(bars)) else []
        parts += (f'<p class="{kind}">{html.escape(text)}</p>' for kind, text in _remarks(entry))
    return _PAGE.format(title=html.escape(conversation.title), body="\n".join(parts))


def as_markdown(conversation: Conversation, attachments: Attachments) -> str:
    parts = [f"# {_escaped(conversation.title)}"]
    if conversation.system_prompt:
        parts += ["## System prompt", _escaped(conversation.system_prompt)]
    for entry in conversation.path():
        parts.append(f"## {_escaped(_speaker(entry))}")
        for name, url in _pictures(entry, attachments):
            name = _escaped(" ".join(name.split()))
            parts.append(f"![{name}]({url})" if url else f"{name} {_LOST}")
        parts += (_escaped(_described(each)) for each in entry.attachments if each.pages)
        parts.append(_escaped(entry.text) if _is_literal(entry) else _inert(entry.text))
        bars = ((_escaped(option), "█" * round(20 * share), share) for option, share in _probabilities(entry))
        parts.append("\n".join(f"- {option}: {bar} {share:.0%}" for option, bar, share in bars))
        parts += (_escaped(text) for _, text in _remarks(entry))
    return "\n\n".join(filter(None, parts)) + "\n"


def as_json(conversation: Conversation, attachments: Attachments) -> str:
    """Every version of every message, oldest first."""
    messages = [
        {
            "id": entry.id,
            "parent": entry.parent,
            "role": entry.role,
            "text": entry.text,
            "model": entry.facts.get("model"),
            "sources": entry.facts.get("sources", []),
            "probabilities": dict(_probabilities(entry)),
            "doubts": [text for kind, text in _remarks(entry) if kind == "doubt"],
            "attachments": [
                {"name": each.name, "path": str(attachments.path(each)), "page": each.page, "region": each.region}
                for each in entry.attachments
            ],
        }
        for entry in conversation.entries.values()
    ]
    record = {name: getattr(conversation, name) for name in ("id", "title", "system_prompt", "leaf")}
    record |= {"draft": conversation.draft.text, "messages": messages}
    return json.dumps({"format": _JSON_FORMAT, **record}, indent=2, ensure_ascii=False) + "\n"


def _speaker(entry: StoredMessage) -> str:
    return "You" if entry.role == "user" else str(entry.facts.get("model", "Model"))


def _probabilities(entry: StoredMessage) -> list[tuple[str, float]]:
    return list((entry.facts.get("result") or {}).get("probabilities", {}).items())


def _remarks(entry: StoredMessage) -> Iterator[tuple[str, str]]:
    """What the window shows under an answer, each as a "doubt" or a "source"."""
    facts = entry.facts
    record = record_of(entry.guide, facts)
    doubts = [
        record and record.doubtful and f"Check this. {record.describe_doubts()}",
        facts.get("not_found") and describe_not_found(facts["not_found"]),
        *facts.get("notes", ()),
        facts.get("error"),
        facts.get("finish_reason") in ("cancelled", "length", "context_full", "repetition") and "It was cut short.",
    ]
    yield from (("doubt", each) for each in doubts if isinstance(each, str) and each)
    places: dict[str, Any] = {}
    for source in facts.get("sources", ()):
        places.setdefault(describe_place(source), source)
    for place, source in list(places.items())[:_MAX_SOURCES]:
        is_quoted = source["text"] and not (record or facts.get("verbatim") or source.get("is_mark"))
        yield "source", f"From {place}" + (f": {describe_passage(source)}" if is_quoted else ".")


def _is_literal(entry: StoredMessage) -> bool:
    return entry.role == "user" or entry.guide.kind != "free" or entry.facts.get("verbatim", False)


def _described(document: Attachment) -> str:
    return f"Attached: {document.name}" + ("" if document.is_text else f", {document.pages} pages")


def _pictures(entry: StoredMessage, attachments: Attachments) -> Iterator[tuple[str, str | None]]:
    """Each name and data URL. One picture that is lost does not hold back the rest."""
    for each in (each for each in entry.attachments if not each.is_text):
        try:
            jpeg = jpeg_of(attachments.media(each), _PICTURE_EDGE)
        except InputError:
            yield each.name, None
        else:
            yield each.name, "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()


def _escaped(text: str) -> str:
    marked = re.sub(r"[\\`*_\[\]<>#|~&]|^[ \t]*[-+=]", lambda m: f"{m[0][:-1]}\\{m[0][-1]}", text, flags=re.MULTILINE)
    return marked.replace("\n", "  \n")


def _inert(text: str) -> str:
    """An answer keeps its Markdown, unless any viewer might find HTML or a picture to load in it.

    Viewers disagree on where inline code ends, and a picture's address may be defined in another message. So outside
    plain code blocks, the characters that could start either are enough.
    """
    lines = re.split(r"\r\n?|\n", text)
    tokens = MarkdownIt("commonmark").parse(text + "\n\nend")
    for token in tokens:
        if token.type == "fence" and token.map and _is_plain_fence(lines, *token.map):
            lines[slice(*token.map)] = [""] * (token.map[1] - token.map[0])
    left_open = tokens[-1].type == "fence"  # it would swallow the messages after it
    if not left_open and not _MAY_LOAD.search("\n".join(lines)):
        return text
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}\n{text}\n{fence}"


def _is_plain_fence(lines: list[str], start: int, end: int) -> bool:
    """One that every dialect takes for code: at the margin, after a blank line, and in or around no other block."""
    return (
        end <= len(lines)
        and bool(re.fullmatch(r"```(?!mermaid)[\w+#-]*", lines[start]))
        and lines[end - 1] == "```"
        and not (start and lines[start - 1].strip())
        and not any("```" in line for line in lines[start + 1 : end - 1])
        and not any(mark in line for line in lines[:start] for mark in ("$$", ":::", "~~~"))
    )
