"""Writing systems: which of them OCR reads, which put no spaces between words, and which run right to left."""

import re
import unicodedata
from functools import cache

from spellchecker import SpellChecker

READABLE_SCRIPTS = ("Latin", "Chinese", "Japanese")
# The recogniser's alphabet lacks these, or so much of them that words lose letters. A PDF's own text has no such limit.
UNREADABLE_SCRIPTS = (
    "Arabic",
    "Armenian",
    "Cyrillic",
    "Devanagari and the other Indic scripts",
    "Ethiopic",
    "Georgian",
    "Greek",
    "Hebrew",
    "Khmer",
    "Korean",
    "Lao",
    "Myanmar",
    "Thai",
    "Tibetan",
    "Vietnamese",
)

_UNSPACED = "\u3001-\u30ff\u3400-\u9fff\uf900-\ufaff\uff01-\uff60\U00020000-\U0003ffff"
UNSPACED = re.compile(f"[{_UNSPACED}]")
WORD = re.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+")  # a Chinese or Japanese character is a word by itself
RIGHT_TO_LEFT = re.compile("[\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")


@cache
def dictionary(language: str) -> SpellChecker:
    return SpellChecker(language=language)


def is_right_to_left(text: str) -> bool:
    """Whether most of the letters are."""
    count = len(RIGHT_TO_LEFT.findall(text))
    return count > 0 and 2 * count > sum(map(str.isalpha, text))


def cell_count(text: str) -> int:
    """The width in a terminal's cells."""
    return len(text) + len(UNSPACED.findall(text))


def folded(text: str) -> str:
    """Letters and digits alone, in lower case and without accents."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", text).casefold())
