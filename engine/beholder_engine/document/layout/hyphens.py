"""Joins the end of one line to the start of the next."""

import re
from collections.abc import Iterable

from beholder_engine.document.text.scripts import UNSPACED, dictionary

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_BROKEN = re.compile(r"([^\W\d_]+(?:-[^\W\d_]+)*)[-‐]$")
_ADDRESS = re.compile(r"(://|www\.)\S*[/_=?&-]$")
_MIN_PART = 4  # letters; "in" and "for" are words, and start many others


class Vocabulary:
    """A page's own words, which tell a hyphen that belongs to a word from one that only broke it."""

    def __init__(self, lines: Iterable[str] = (), *, hyphenates: bool = True) -> None:
        """`hyphenates` is whether the page is set so that words are broken at all."""
        self._words = {
            word.lower() for line in lines for word in _WORD.findall(line)[1 : -1 if line[-1:] == "-" else None]
        }
        self._hyphenates = hyphenates

    def join(self, before: str, after: str) -> str:
        cut, gap = self.seam(before, after)
        return before[: len(before) - cut] + gap + after

    def seam(self, before: str, after: str) -> tuple[int, str]:
        """How many characters to drop from the end of `before`, and what to put between the two."""
        if not before or not after or (UNSPACED.match(before[-1]) and UNSPACED.match(after[0])):
            return 0, ""
        if _ADDRESS.search(before[-200:]):
            return 0, ""
        head = _BROKEN.search(before[-60:])
        if not head or not (tail := _WORD.match(after)):
            return 0, "" if re.search(r"\w[-–—]$", before[-2:]) else " "
        first, second = head[1].lower(), tail[0].lower()
        if first + second in self._words:
            return 1, ""
        are_words = all(len(part) >= _MIN_PART and part in self._words for part in (first, second))
        if self._hyphenates and not are_words and min(len(first), len(second)) >= _MIN_PART:
            # English keeps the hyphen of a compound, where most other languages close it up.
            english = dictionary("en")
            are_words = first + second not in english and first in english and second in english
        is_compound = f"{first}-{second}" in self._words or are_words or after[0].isupper() != head[1][-1].isupper()
        return int(self._hyphenates and not is_compound), ""
