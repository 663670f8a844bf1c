"""A file of many pages, or of text, as a message holds it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from beholder_engine.media.items import Picture
from beholder_engine.types.blocks import Block


@dataclass(frozen=True, kw_only=True)
class StatedBill:
    """What a bill says of itself as data: values such as "total" and "date", and the rows of "items" and "taxes"."""

    origin: str  # as a sentence names it
    values: dict[str, Any]
    tables: dict[str, tuple[dict[str, Any], ...]] = field(default_factory=dict)


@dataclass(frozen=True)
class Section:
    """What counts as a page in a file that has none to show: a slide, a sheet, a chapter, or the whole text."""

    blocks: tuple[Block, ...]
    title: str = ""
    bill: StatedBill | None = field(default=None, compare=False)  # of an electronic invoice

    @cached_property
    def text(self) -> str:
        texts = (
            "\n".join(map("\t".join, each.rows)) or f"{each.label} {each.text}".removeprefix(" ")
            for each in self.blocks
        )
        return "\n\n".join(texts)


@dataclass(frozen=True, kw_only=True)
class Document:
    """Made by `read_document`. It has either a `picture` of each page, or `sections` and their `text`."""

    name: str
    digest: str  # equal digests mean equal content
    pages: tuple[int, ...]  # from 1
    picture: Callable[[int], Picture] | None = field(default=None, compare=False, repr=False)
    sections: tuple[Section, ...] = field(default=(), compare=False, repr=False)  # all, whichever `pages` are chosen
    text: str | None = field(default=None, compare=False, repr=False)
    attached: tuple[tuple[str, bytes], ...] = field(default=(), compare=False, repr=False)  # to an e-mail, by name
