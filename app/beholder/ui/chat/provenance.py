"""Where a stored answer came from, as marks in its text and as citations under it."""

from collections.abc import Sequence
from typing import Any, cast

import beholder_engine
from beholder.export.text import describe_passage, describe_place
from beholder.services.history.attachments import Attachments
from beholder.services.history.records import Attachment, StoredMessage
from beholder.ui.translation import tr
from beholder.ui.widgets.rich_text import Mark
from beholder_engine import Picture

SOURCE_SCHEME = "source"
_MAX_CITATIONS = 3


def marks_of(answer: StoredMessage) -> list[Mark]:
    """A link for each value that was found on a page, and a warning for each that was not."""
    links = [
        Mark(
            answer.text[slice(*span)],
            f"{SOURCE_SCHEME}:{index}",
            tr("Show it in {describe_place}", describe_place=describe_place(source)),
        )
        for index, source in enumerate(answer.facts.get("sources", ()))
        if (span := source["answer_span"])
    ]
    return links + [Mark(value, "", tr("Not found on the page")) for value in answer.facts.get("not_found", ())]


def citations_of(answer: StoredMessage) -> dict[str, dict[str, Any]]:
    """The best source on each of the first few pages, by that page's name."""
    cited: dict[str, dict[str, Any]] = {}
    for source in answer.facts.get("sources", ()):
        cited.setdefault(describe_place(source), source)
    return dict(list(cited.items())[:_MAX_CITATIONS])


def passages_of(answer: StoredMessage) -> list[str]:
    """The passage that an answer rests on, unless it quotes that itself, or those that come closest."""
    facts = answer.facts
    quoted = [
        each
        for each in facts.get("sources", ())
        if each["text"] and not each["answer_span"] and not each.get("is_mark")
    ]
    if facts.get("verbatim") or (facts.get("result") or {}).get("evidence"):
        return []
    shown = quoted[: 1 if facts.get("answered", True) else _MAX_CITATIONS]
    return [
        describe_passage(each) for each in shown if not all(line in answer.text for line in each["text"].splitlines())
    ]


def attachment_with(digest: str, attached: Sequence[Attachment], attachments: Attachments) -> Attachment | None:
    """An earlier release read a picture without its margins, and cited that. This may decode it."""
    by_key = (each for each in attached if each.key == digest)
    stills = (each for each in attached if digest and each.seconds is None and not each.pages)
    trimmed = (
        each for each in stills if beholder_engine.trim_margins(cast(Picture, attachments.media(each))).digest == digest
    )
    return next(by_key, None) or next(trimmed, None)
