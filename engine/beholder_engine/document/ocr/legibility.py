"""Decides what to believe. Shown a script that it lacks, the recogniser skips letters, and is sure of the rest."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from beholder_engine.document.ocr.pitch import monospaced
from beholder_engine.document.ocr.recognition import Reading
from beholder_engine.document.ocr.strips import Strip
from beholder_engine.document.ocr.words import Token, split_words
from beholder_engine.document.text.geometry import turn
from beholder_engine.document.text.scripts import UNSPACED, dictionary

_MIN_CONFIDENCE = 0.72
_MIN_SHORT_CONFIDENCE = 0.85  # for one or two characters, which any mark resembles
_MIN_SURE = 0.9
_MAX_SKIPPED = 0.14  # the share of a line's ink that is near no character
_MAX_FOREIGN = 0.3  # the share of a page's print; beyond it, every line is suspect
_MIN_PRINT_ELONGATION = 2.0
_MIN_PRINT_SCORE = 0.8
_MIN_PRINT_ROWS = 16

_ALSO_CYRILLIC_OR_GREEK = re.compile(r"[ABCEHIKMNOPTXYZaceopxy\W\d]+")
_TO_CYRILLIC = str.maketrans("ABCEHKMOPTXYaceopxy", "АВСЕНКМОРТХУасеорху")
_GREEK = re.compile("[\u0391-\u03c9]")
_VIETNAMESE_TOO = re.compile("[à-ýăđĐ]")
_ONLY_VIETNAMESE = re.compile("[ươƯƠ]")


@dataclass(frozen=True)
class Judged:
    """The words of a line that are believed, and whether some of its print was lost."""

    reading: Reading
    tokens: list[Token]
    lost: bool
    monospace: bool


def is_legible(reading: Reading) -> bool:
    return reading.confidence >= _MIN_SURE and not _skips_letters(reading)


def judge(readings: Sequence[Reading], scores: Sequence[float], angle: float) -> list[Judged]:
    """`scores` are the detector's, and `angle` is the page's."""
    texts = ["".join(glyph.text for glyph in reading.glyphs) for reading in readings]
    looks_printed = [_looks_printed(each.strip, score, angle) for each, score in zip(readings, scores, strict=True)]
    failed = [each.confidence < _MIN_CONFIDENCE or _skips_letters(each) for each in readings]
    widths = np.array([len(each.strip.inked) for each in readings]) * looks_printed
    is_foreign = widths[failed].sum() > _MAX_FOREIGN * widths.sum()
    pitches = monospaced(readings)
    words = [split_words(each, monospace=monospace) for each, monospace in zip(readings, pitches, strict=True)]
    if alike := _look_alikes(words):
        russian = dictionary("ru").known(word.translate(_TO_CYRILLIC) for word in alike)
        english = dictionary("en").known(alike)
        if len(russian) > len(english):
            words = [[replace(each, text=each.text.translate(_TO_CYRILLIC)) for each in line] for line in words]
        else:  # a brand or two may be spelt so
            is_foreign = is_foreign or (len(alike) > 2 and not english)
    # Its letters with two marks vanish, and leave only a gap.
    is_vietnamese = any(map(_ONLY_VIETNAMESE.search, texts)) or (
        any(map(_VIETNAMESE_TOO.search, texts)) and sum(map(_has_a_gap, readings)) > 0.4 * len(readings)
    )
    has_prose = any(len(text) > 2 and not bad for text, bad in zip(texts, failed, strict=True))
    has_ideographs = any(len(UNSPACED.findall(text)) > 1 and not bad for text, bad in zip(texts, failed, strict=True))
    judged = []
    lines = zip(readings, texts, words, failed, looks_printed, pitches, strict=True)
    for reading, text, tokens, bad, printed, monospace in lines:
        doubted = (
            bad
            or (is_vietnamese and any(map(str.isalpha, text)))
            or _is_greek(text)
            or (is_foreign and _may_be_foreign(text))
        )
        if doubted:
            tokens = [token for token in tokens if printed and _survives(token, words_too=not is_vietnamese)]
        elif _is_mark(reading, text, has_prose=has_prose, has_ideographs=has_ideographs):
            tokens = []
        judged.append(Judged(reading, tokens, lost=doubted and printed, monospace=monospace))
    return judged


def _looks_printed(strip: Strip, score: float, angle: float) -> bool:
    """Whatever it says: a line of text, and not a dashed rule, a bar of a barcode or a texture."""
    profile = strip.ink.sum(1)
    return (
        score >= _MIN_PRINT_SCORE
        and strip.rect.length >= _MIN_PRINT_ELONGATION * strip.rect.height
        and abs(turn(angle, strip.rect.angle, 180)) < 30
        and (profile > 0.15 * profile.max()).sum() >= _MIN_PRINT_ROWS
    )


def _skips_letters(reading: Reading) -> bool:
    """Whether much ink is far from every character. Leaders and rules are too low to count."""
    if not reading.glyphs:
        return True
    ink = reading.strip.ink
    height = len(ink)
    tall = reading.strip.inked & (height - ink[::-1].argmax(0) - ink.argmax(0) >= 0.35 * height)
    columns = np.flatnonzero(tall)
    places = np.array([glyph.x for glyph in reading.glyphs])
    step = float(np.percentile(np.diff(places), 30)) if len(places) > 1 else height  # wide faces reach further
    reach = min(max(0.55 * height, 0.65 * step), height)
    nearest = places[np.searchsorted((places[:-1] + places[1:]) / 2, columns)]
    skipped = int((np.abs(columns - nearest) > reach).sum())
    return skipped > max(_MAX_SKIPPED * len(columns), height)  # less is an icon


def _may_be_foreign(text: str) -> bool:
    """On a page in another script: Cyrillic capitals read as Latin ones, or Korean as Chinese."""
    has_letters = any(map(str.isalpha, text))
    return has_letters and (bool(_ALSO_CYRILLIC_OR_GREEK.fullmatch(text)) or 0 < len(UNSPACED.findall(text)) < 4)


def _look_alikes(lines: Sequence[Sequence[Token]]) -> list[str]:
    """A page's words, if nearly all have only the letters that Cyrillic or Greek shares with Latin."""
    long = [token.text for tokens in lines for token in tokens if token.text.isalpha() and len(token.text) >= 4]
    alike = [word for word in long if _ALSO_CYRILLIC_OR_GREEK.fullmatch(word)]
    return alike if len(alike) >= 0.7 * len(long) else []


def _has_a_gap(reading: Reading) -> bool:
    """Whether a letter's worth of ink between two narrow letters was passed over."""
    strip = reading.strip
    return any(
        other.x - one.x > 1.02 * len(strip.ink)
        and re.fullmatch("[A-LN-VX-Za-ln-vx-zà-ỹ]{2}", one.text + other.text)
        and strip.inked[int(one.x) : int(other.x)].mean() > 0.65
        for one, other in pairwise(reading.glyphs)
    )


def _is_greek(text: str) -> bool:
    """The alphabet has the letters of formulas, but not the accented vowels of Greek words."""
    return len(_GREEK.findall(text)) > max(3, len(text) / 2)


def _survives(token: Token, *, words_too: bool) -> bool:
    """Numbers and whole Latin words within a line that is otherwise lost."""
    if token.confidence < _MIN_SURE or not token.text.isascii():
        return False
    letters = sum(map(str.isalpha, token.text))
    return any(map(str.isdigit, token.text)) or (
        words_too and letters >= 4 and not _ALSO_CYRILLIC_OR_GREEK.fullmatch(token.text)
    )


def _is_mark(reading: Reading, text: str, *, has_prose: bool, has_ideographs: bool) -> bool:
    """Whether it is an icon, a row of buttons or a shape in a photo."""
    if len(text) > 2:
        return not any(character.isascii() or character.isalnum() for character in text)
    if _is_solid(reading) or (reading.confidence < _MIN_SHORT_CONFIDENCE and not (has_prose and text.isascii())):
        return True
    if len(text) == 1 and not text.isascii() and text not in "€£¥":
        return not (has_ideographs and UNSPACED.match(text)) and (has_prose or not reading.strip.on_clean_paper)
    return not has_prose and not reading.strip.on_clean_paper


def _is_solid(reading: Reading) -> bool:
    rows, columns = np.nonzero(reading.strip.ink)
    if not len(rows):
        return True
    height = np.ptp(rows) + 1
    width = np.ptp(columns) + 1
    return bool(min(width, height) > 0.6 * max(width, height) and len(rows) > 0.74 * width * height)
