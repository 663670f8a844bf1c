"""Judges a text layer from the page's content alone."""

import re
import string
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Literal

from beholder_engine.document.pdf.content import PdfContent
from beholder_engine.document.pdf.words import PdfWord
from beholder_engine.document.text.geometry import area, clip, coalesce, overlap, union
from beholder_engine.document.text.scripts import dictionary
from beholder_engine.media.items import Box

Verdict = Literal["sound", "partial", "misread", "garbage", "absent"]

_MAX_BROKEN_CHARACTERS = 0.1
_MIN_BROKEN_WORDS = 3
_MAX_NONSENSE_WORDS = 0.5
_MIN_WORDS_TO_JUDGE = 8
_MAX_UNKNOWN_WORDS = 0.06
_MIN_TEXT_OVER_PICTURE = 0.06  # of its area; a scan's OCR layer covers more, and a stamped page number less
_MIN_UNCOVERED_PICTURES = 0.04  # of the page; less is a logo
_MIN_OUTLINE_SEGMENTS = 300  # some fifteen letters
_MAX_LETTER_HEIGHT = 0.06  # of the page's long edge
_MAX_REGIONS = 40
_MAX_CLUSTERED_OUTLINES = 600  # clustering takes quadratic time

BROKEN = re.compile("[\0\x01\x03-\x08\x0b\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd\U000f0000-\U0010ffff]")
_BROKEN_WORD = re.compile(BROKEN.pattern + "{4,}")
_LEADERS = re.compile(r"([^\w\s])\1{2,}")
_TOKEN = re.compile(r"[!-\u024f]{4,}")
_NUMBER = re.compile(r"[\W\d]*\d[.,:/-]?\d[\W\d]*\w{0,3}\W*")
_ODD = re.compile(r"[bcdfghjklmnpqrstvwxz]{6}|q[^u\W]|[^\x00-\x7f]{4}|[^\w\s]{4}|\w[#$%^*+<>\\|~`{}]+\w", re.IGNORECASE)
_JUMBLE = re.compile(r"[;<=>?@]\w|\d[A-Z]+\d|^[A-Z]\d$|^\d+[A-Z]{2,}|^[A-Z]+\d+[A-Z]")  # letters, shifted down the code
_VOWEL = re.compile("[aeiouy\xc0-\u024f]", re.IGNORECASE)
_CASE_FLIP = re.compile("[a-z][A-Z]")
_RARE_SCRIPT = re.compile("[\u0250-\u02af\u0700-\u08ff\u1400-\u1dff\u3400-\u4dbf\ua000-\uabff]")


def judge(content: PdfContent) -> tuple[Verdict, tuple[Box, ...]]:
    """The verdict, and the regions that need OCR."""
    whole = (0, 0, *content.size)
    if not content.text.strip():
        return "absent", (whole,)
    if is_garbage(content.text):
        return "garbage", (whole,)
    if len(_BROKEN_WORD.findall(content.text)) >= _MIN_BROKEN_WORDS:  # one font among several
        return "partial", (whole,)
    pictures = [box for box in coalesce(_grown(box, 2, content) for box in content.pictures) if _is_bare(box, content)]
    if sum(map(area, pictures)) < _MIN_UNCOVERED_PICTURES * area(whole):
        pictures = []
    regions = coalesce([*pictures, *_outlined_text(content)])
    if len(regions) > _MAX_REGIONS:
        regions = [union(regions)]
    return "partial" if regions else "sound", tuple(regions)


def is_garbage(text: str) -> bool:
    """Whether the fonts' codes were not mapped to the right characters."""
    count = len("".join(text.split()))
    if len(BROKEN.findall(text)) > max(_MAX_BROKEN_CHARACTERS * count, min(2, count / 2)):
        return True
    if len(rare := _RARE_SCRIPT.findall(text)) > 0.2 * count:  # glyph numbers taken for characters land anywhere
        return len({unicodedata.name(character, "?").split()[0] for character in rare[:200]}) > 2
    tokens = _LEADERS.sub(" ", text).split()[:300]
    if len(tokens) >= _MIN_WORDS_TO_JUDGE and sum(bool(_JUMBLE.search(each)) for each in tokens) > 0.5 * len(tokens):
        return True
    words = [token for token in _TOKEN.findall(_LEADERS.sub(" ", text))[:300] if not _NUMBER.fullmatch(token)]
    return len(words) >= _MIN_WORDS_TO_JUDGE and sum(map(_is_nonsense, words)) > _MAX_NONSENSE_WORDS * len(words)


def is_misread_scan(words: Sequence[PdfWord]) -> bool:
    """Whether an earlier OCR's invisible layer has many words that are no English. So may a sound one's, in German."""
    unseen = [word.text.strip(string.punctuation + "“”‘’") for word in words if word.style.invisible]
    spelt = [each for each in unseen if len(each) > 2 and each[1:].islower()]
    return 2 * len(unseen) > len(words) and len(dictionary("en").unknown(spelt)) > _MAX_UNKNOWN_WORDS * len(spelt)


def _is_nonsense(word: str) -> bool:
    """Whether no language written in Latin letters would spell a word so."""
    letters = sum(map(str.isalpha, word))
    few_vowels = len(_VOWEL.findall(word)) <= 0.15 * letters
    return few_vowels or bool(_ODD.search(word)) or len(_CASE_FLIP.findall(word)) > max(1, letters // 5)


def _is_bare(box: Box, content: PdfContent) -> bool:
    return sum(overlap(box, text) for text in content.text_boxes) < _MIN_TEXT_OVER_PICTURE * area(box)


def _outlined_text(content: PdfContent) -> Iterator[Box]:
    """Clusters of small, intricate, filled shapes."""
    tallest = _MAX_LETTER_HEIGHT * max(content.size)
    letters = [each for each in content.outlines if each.box[3] - each.box[1] < tallest or each.segments > 200]
    if sum(each.segments for each in letters) < _MIN_OUTLINE_SEGMENTS:
        return
    if len(letters) > _MAX_CLUSTERED_OUTLINES:
        yield _grown(union(each.box for each in letters), tallest / 2, content)
        return
    for box in coalesce(_grown(each.box, min(each.box[3] - each.box[1], tallest / 2), content) for each in letters):
        segments = sum(each.segments for each in letters if overlap(box, each.box))
        if segments >= _MIN_OUTLINE_SEGMENTS / 4 and sum(overlap(box, t) for t in content.text_boxes) < 0.25 * area(
            box
        ):
            yield box


def _grown(box: Box, margin: float, content: PdfContent) -> Box:
    return clip((box[0] - margin, box[1] - margin, box[2] + margin, box[3] + margin), content.size)
