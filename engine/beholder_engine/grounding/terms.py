"""Text as search terms: folded, stemmed words, and character pairs for scripts with no spaces."""

import re
import threading
import unicodedata
from functools import lru_cache
from itertools import pairwise

import snowballstemmer

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # Korean too, whose particles join their words
# A compound is an identifier, an address or a number, such as MAX_SIZE or 10.0.0.1.
_TOKEN = re.compile(rf"(?P<unspaced>[{_UNSPACED}]+)|[^\W{_UNSPACED}]+(?:[-./@:,][^\W{_UNSPACED}]+)*")
_PART = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*|\d+")
# The function words of the languages most often asked in. In any other, their commonness alone makes them count little.
_FUNCTION_WORDS = frozenset(
    """a about after all also am an and any are as at be been before being but by can could did do does each for from
    get give had has have he her here his how i if in into is it its just list many may me mean might much must my no
    not of on one only or our please s say says she should show shown so some t tell than that the their them then there
    these they this those to told up us was we were what when where which while who whom whose why will with would you
    your das dem den der des die ein eine es ist sind und von wann warum welche welcher welches wer wie wo combien
    comment dans de du est et l d la le les quand que quel quelle qui sont un une como cual cuando cuanto del el en las
    los por quien y che chi di il qual quale quanto het een hoe hoeveel van waar wat welke""".split()  # noqa: SIM905
)
_stemmer = snowballstemmer.stemmer("english")
_stemmer_lock = threading.Lock()


def terms(text: str) -> list[str]:
    """In order, without function words. A compound gives itself and its parts."""
    found: list[str] = []
    for token in _TOKEN.finditer(unicodedata.normalize("NFKC", text)):
        if token["unspaced"]:
            found += map("".join, pairwise(token[0])) if len(token[0]) > 1 else token[0]
        else:
            found += _word_terms(token[0])
    return found


def folded(text: str) -> str:
    """Letters and digits alone, in lower case and without accents."""
    return "".join(each for each in unicodedata.normalize("NFKD", text).casefold() if each.isalnum())


@lru_cache(1 << 16)
def _word_terms(word: str) -> tuple[str, ...]:
    parts = [folded(part) for part in _PART.findall(word)]
    with _stemmer_lock:
        stems = [_stemmer.stemWord(part) for part in parts if part not in _FUNCTION_WORDS]
    return (folded(word), *stems) if len(parts) > 1 else tuple(stems)
