"""Brings printed text and queries to the same form."""

import re
import unicodedata

MAX_TERMS = 16
# Thai, Lao, Burmese, Khmer, kana, Han and Hangul do not set each word apart, so each character is indexed by itself.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0002ffff"


def searchable(text: str) -> str:
    """Text as it is indexed."""
    return re.sub(f"([{_UNSPACED}])", r" \1 ", _folded(text))


def query_terms(query: str) -> list[str]:
    """Words, and pairs of characters where a script has no spaces."""
    terms = []
    for unspaced, word in re.findall(rf"([{_UNSPACED}]+)|([^\s{_UNSPACED}]+)", _folded(query)):
        terms += [unspaced[start : start + 2] for start in range(max(1, len(unspaced) - 1))] if unspaced else [word]
    return list(dict.fromkeys(term for term in terms if any(map(str.isalnum, term))))[:MAX_TERMS]


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text.encode(errors="replace").decode().replace("\0", " ")).casefold()
