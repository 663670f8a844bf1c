"""Respells, as an answer streams, the codes, addresses and names that the model has miscopied from the page."""

import re
from collections.abc import Iterable

from rapidfuzz import fuzz, process

from beholder_engine.grounding.terms import folded
from beholder_engine.grounding.values import Value, values_in

_MIN_SIMILARITY = 75  # of 100
_MIN_NAME_SIMILARITY = 80
_MIN_CODE_LENGTH = 6  # a shorter one is too near to too many others
_NAME = re.compile(r"(?<![\w@./-])[A-ZÀ-Þ][^\W\d]{4,}(?![\w@-])")
_UNFINISHED_WORD = re.compile(r"[!-~À-ɏ]{1,200}\Z")


class Speller:
    """A plain number is left as it is, for it may be the result of a sum. `shown` is what the question matched."""

    def __init__(self, printed: str, shown: str, question: str) -> None:
        self._values = list(values_in(printed))
        self._known = {value.text for value in (*self._values, *values_in(question))}
        self._shown = list(values_in(shown))
        self._words = {word.casefold() for word in re.findall(r"\w+", f"{printed} {question}")}
        self._names = _NAME.findall(shown)
        self._held = ""

    def push(self, text: str) -> str:
        """What can be shown so far: a word is held back until it ends."""
        text = self._held + text
        unfinished = _UNFINISHED_WORD.search(text)
        self._held = unfinished[0] if unfinished else ""
        return self.respell(text.removesuffix(self._held))

    def flush(self) -> str:
        held = self._held
        self._held = ""
        return self.respell(held)

    def respell(self, text: str) -> str:
        for value in reversed(list(values_in(text))):
            text = text[: value.start] + self._as_printed(value) + text[value.end :]
        return _NAME.sub(lambda found: self._name_as_printed(found[0]), text)

    def _as_printed(self, value: Value) -> str:
        letters = folded(value.text)
        is_quantity = value.kind in ("money", "time", "date") or (value.kind == "number" and not value.text.isdigit())
        if value.text in self._known:
            return value.text
        if value.text[0].isdigit() and (equal := [each for each in self._shown if each.meaning == value.meaning]):
            return equal[0].text.lstrip("$€£¥₹₩ ")  # 1200.0 for 1,200
        if is_quantity or len(letters) < _MIN_CODE_LENGTH:
            return value.text
        if same := next((each for each in self._values if folded(each.text) == letters), None):
            return same.text
        if value.kind == "number" and len(letters) < 8:
            return value.text
        if value.kind in ("email", "url", "ip"):  # these are never worked out, so one that is not printed is miscopied
            shown = [each for each in self._shown if each.kind == value.kind]
            printed = [each for each in self._values if each.kind == value.kind]
            return _nearest(letters, printed, _MIN_SIMILARITY) or _nearest(letters, shown, 0) or value.text
        codes = [each for each in self._values if each.kind in ("code", "phone", "number")]
        return _nearest(letters, codes, _MIN_SIMILARITY) or value.text

    def _name_as_printed(self, word: str) -> str:
        if word.casefold() in self._words:
            return word
        # One that begins with the other is another form of the word, and no slip.
        others = [name for name in self._names if not name.startswith(word[:-1]) and not word.startswith(name[:-1])]
        found = process.extractOne(word, others, scorer=fuzz.ratio, score_cutoff=_MIN_NAME_SIMILARITY)
        return found[0] if found else word


def _nearest(letters: str, values: Iterable[Value], least: float) -> str:
    spellings = {value.text: folded(value.text) for value in values}
    found = process.extractOne(letters, spellings, scorer=fuzz.ratio, score_cutoff=least)
    return found[2] if found else ""
