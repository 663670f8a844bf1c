"""Notices an answer that has fallen into a loop."""

import re

_LIST_NUMBER = re.compile(r"(?m)^(\s*)\d+[.)] ")
_ITEM = re.compile(r"\s*(?:[-*•|]|#\. )|.*\t")
_MAX_PERIOD = 1200  # characters
_MIN_LOOP_LENGTH = 160  # characters: "ha ha ha" and a row of dashes are no loop
_PROSE_REPEATS = 3
_ITEM_REPEATS = 25  # a receipt may well list the same thing a dozen times
_LONG_ITEM_REPEATS = 6  # but not the same whole sentence, or the same several lines
_LONG_ITEM_WORDS = 8


def is_looping(text: str, *, allowed_repeats: int = 0) -> bool:
    """Whether the text ends in one stretch over and over. A table's or a list's rows may repeat more than prose.

    The numbers of a list's items are ignored. One line of code may repeat without limit.
    """
    in_code = text.count("```") % 2 == 1
    backwards = _LIST_NUMBER.sub(r"\1#. ", text[-_ITEM_REPEATS * _MAX_PERIOD :])[::-1]
    period = 0
    while (period := backwards.find(backwards[:16], period + 1, _MAX_PERIOD)) > 0:
        unit = backwards[:period]
        lines = [line for line in (unit * 2)[::-1].split("\n")[1 : 1 + unit.count("\n")] if line.strip()]
        if in_code and len(set(lines)) == 1:
            return False
        repeats = max(_repeats_allowed(unit, lines, in_code), allowed_repeats + 1, -(-_MIN_LOOP_LENGTH // period))
        if backwards.startswith(unit * repeats):
            return True
        if backwards.startswith(unit * 2):  # longer periods are only multiples of this one
            return False
    return False


def repeats_asked_for(question: str) -> int:
    """As in "write it 50 times"."""
    return max(map(int, re.findall(r"(\d{1,4}) ?(?:times|x\b|rows|lines|copies)", question)), default=0)


def _repeats_allowed(unit: str, lines: list[str], in_code: bool) -> int:
    is_row = "|" in unit or "\t" in unit
    words = len(re.findall(r"[^\W\d]+", unit))
    if not is_row and not in_code and not any(_ITEM.match(line) for line in lines):
        return _PROSE_REPEATS if words >= _LONG_ITEM_WORDS // 2 or not unit.isascii() else _ITEM_REPEATS
    return _LONG_ITEM_REPEATS if len(lines) > 1 or (words >= _LONG_ITEM_WORDS and not is_row) else _ITEM_REPEATS
