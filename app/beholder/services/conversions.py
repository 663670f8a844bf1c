"""A person's corrections of converted pages. They belong to a file's content, and are kept in conversions.sqlite."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import beholder_engine
from beholder.core.database import Database
from beholder.core.digests import digest_of

if TYPE_CHECKING:
    from beholder_engine import Block, Box, ConvertedPage

_MIGRATIONS = ["CREATE TABLE corrections (file TEXT PRIMARY KEY, attachment TEXT NOT NULL, json TEXT NOT NULL)"]
_MIN_OVERLAP = 0.6


@dataclass(frozen=True)
class Corrections:
    """Those of one file, as they are stored. A change returns new ones."""

    blocks: list[dict[str, Any]] = field(default_factory=list)  # each has page, key, box, spans and rows
    with_margins: list[int] = field(default_factory=list)  # pages whose headers and footers were put back

    def __bool__(self) -> bool:
        return bool(self.blocks or self.with_margins)

    def apply(self, page: ConvertedPage) -> ConvertedPage:
        """Blocks that were emptied stay, so that they can be edited again."""
        page = page.with_margins() if page.number in self.with_margins else page
        blocks = list(page.blocks)
        for at, saved in self._placed(page).items():
            rows = tuple(map(tuple, saved["rows"]))
            is_same_shape = [*map(len, rows)] == [*map(len, blocks[at].rows)]
            spans = tuple(beholder_engine.Span(**each) for each in saved["spans"])
            blocks[at] = replace(blocks[at], spans=spans, rows=rows, merges=blocks[at].merges * is_same_shape)
        return replace(page, blocks=tuple(blocks))

    def for_export(self, page: ConvertedPage) -> ConvertedPage:
        page = self.apply(page)
        return replace(page, blocks=tuple(e for e in page.blocks if e.text.strip() or e.rows or e.kind == "figure"))

    def changed_blocks(self, page: ConvertedPage) -> list[Block]:
        before = {*page.with_margins().blocks}
        return [each for each in self.apply(page).blocks if each not in before]

    def with_block(self, page: ConvertedPage, at: int, block: Block) -> Corrections:
        """`page` is as it was converted, and `at` counts the blocks of `apply(page)`."""
        page = page.with_margins() if page.number in self.with_margins else page
        earlier = self._placed(page).get(at)
        place = {"page": page.number, "key": _keys(page)[at], "box": block.box}
        saved = place | {"spans": list(map(asdict, block.spans)), "rows": block.rows}
        return replace(self, blocks=[*(each for each in self.blocks if each is not earlier), saved])

    def _placed(self, page: ConvertedPage) -> dict[int, dict[str, Any]]:
        """By what the block said, or where another release reads it otherwise, by where it is."""
        own = [each for each in self.blocks if each["page"] == page.number]
        places = {key: at for at, key in enumerate(_keys(page) if own else ())}
        found: dict[int, dict[str, Any]] = {}
        for saved in own:
            alike = (at for at, each in enumerate(page.blocks) if bool(each.rows) == bool(saved["rows"]))
            at = places.get(saved["key"], next((at for at in alike if _is_at(page.blocks[at].box, saved["box"])), None))
            found |= {} if at is None else {at: saved}
        return found


def load_corrections(file: str) -> Corrections:
    if not _path().exists():
        return Corrections()
    with closing(Database(_path(), _MIGRATIONS)) as database, database.transaction() as db:
        found = db.execute("SELECT json FROM corrections WHERE file = ?", (file,)).fetchone()
    return Corrections(**json.loads(found[0])) if found else Corrections()


def save_corrections(file: str, corrections: Corrections, attachment: str = "") -> None:
    """Those that were made on an `attachment` are deleted with it."""
    if corrections or _path().exists():
        with closing(Database(_path(), _MIGRATIONS)) as database, database.transaction() as db:
            db.execute("DELETE FROM corrections WHERE file = ?", (file,))
            if corrections:
                db.execute(
                    "INSERT INTO corrections VALUES (?, ?, ?)", (file, attachment, json.dumps(asdict(corrections)))
                )


def forget_attached(files: Iterable[str]) -> None:
    if _path().exists():
        with closing(Database(_path(), _MIGRATIONS)) as database, database.transaction() as db:
            db.executemany("DELETE FROM corrections WHERE attachment = ?", [(each,) for each in files])


def _path() -> Path:
    return beholder_engine.data_folder() / "conversions.sqlite"


def _keys(page: ConvertedPage) -> list[str]:
    """What each block says, and how many before it said the same."""
    seen = Counter[str]()
    keys = []
    for said in (digest_of(each.text, *map(list, each.rows))[:16] for each in page.blocks):
        keys.append(f"{said} {seen[said]}")
        seen[said] += 1
    return keys


def _is_at(one: Box, other: Box) -> bool:
    across, down = (min(one[at + 2], other[at + 2]) - max(one[at], other[at]) for at in (0, 1))
    largest = max((box[2] - box[0]) * (box[3] - box[1]) for box in (one, other))
    return across > 0 and across * down > _MIN_OVERLAP * largest
