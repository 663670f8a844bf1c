"""Finds a document's dates, and settles which of their numbers is the day."""

import datetime
import locale
import re
from collections.abc import Iterator
from functools import lru_cache

from dateparser.data import language_order
from dateparser.date import DateDataParser

from beholder_engine.tasks.fields.conventions import Convention
from beholder_engine.tasks.fields.layout import Candidate, Layout

_LANGUAGES = ("en", "de", "fr", "nl", "es", "it", "pt", "sv", "da", "pl", "cs", "id", "tr")  # and the document's own
_ERAS = {"令和": 2018, "R": 2018, "平成": 1988, "H": 1988, "民國": 1911, "民国": 1911}  # the year before the first
_BUDDHIST_YEARS = 543
_MONTH = r"[^\W\d_]{3,13}\.?"
_YEAR = r"(?:19|20|25)\d\d"
_DATE = re.compile(
    r"(?<![\d.,/-])(?:"
    rf"(?P<year_first>(?:(?<![A-Za-z])(?P<era>{'|'.join(_ERAS)}) ?(?:\d{{1,3}}|元)|{_YEAR}|1\d\d(?=年))"
    r" ?[-/.年년] ?\d\d? ?[-/.月월] ?\d\d?[日일]?|(?<![A-Za-z])20\d\d[01]\d[0-3]\d)"
    rf"|(?P<numeric>(?P<one>\d\d?)(?P<mark>[-/.]) ?(?P<other>\d\d?)(?P=mark) ?(?:{_YEAR}|(?P<short>\d\d)))"
    rf"|\d\d?(?:st|nd|rd|th|er|\.)?[ /-]?(?:de |of )?{_MONTH},?[ /-]?(?:de )?(?:{_YEAR}|\d\d(?![:.]\d))"
    rf"|(?<![^\W\d_]){_MONTH} ?\d\d?(?:st|nd|rd|th)? ?,? ?{_YEAR}|{_YEAR}\.? {_MONTH} \d\d?"
    r")(?=\d\d?:\d\d|(?![\d/]|[-.,]\d))"
)
_MONTH_FIRST_LOCALES = ("_US", "_PH", "-US", "-PH", "United States", "Philippines")
_VALUE_ADDED_TAX = re.compile(r"\b(?:VAT|MwSt|TVA|IVA|BTW)\b")  # not GST, which Canada has
_TIME = re.compile(r"\d\d?:\d\d")
_YEARS = range(1900, 2100)


def usual_date_order(given: str | None) -> str:
    name = locale.setlocale(locale.LC_CTYPE)  # this only asks. `getlocale` raises on Windows' names, such as "en-US".
    is_month_first = any(each in name for each in _MONTH_FIRST_LOCALES)
    return given or ("MDY" if is_month_first else "DMY")


def find_dates(layout: Layout, convention: Convention, usual: str | None) -> Iterator[Candidate]:
    """Each scores for being printed beside a time. What does not parse as a date is none."""
    settled = _settled_order(layout, convention)
    own = {each.language for each in convention.places[:3]} & {*language_order}
    for row, cell in layout.cells():
        for found in _DATE.finditer(cell.text):
            is_settled = bool(settled) and (settled != "YMD" or bool(found["short"]))
            order = settled if is_settled else usual_date_order(usual)
            if not (date := _date_of(found, order, (*_LANGUAGES, *sorted(own)))):
                continue
            label = layout.label_before(row, cell, found.start()) or getattr(layout.above(row, cell), "text", "")
            score = 1 + bool(_TIME.search(row.text)) - 0.9 * found[0].isdigit()
            candidate = Candidate(date, cell.part(*found.span()), row, score, label)
            is_open = found["numeric"] and not is_settled and date.day <= 12 and date.day != date.month
            if found["numeric"] and order != "YMD" and (is_settled or is_open):
                candidate.facts["date_order"] = order
            if is_open:
                candidate.facts["swapped_date"] = swapped = date.replace(day=date.month, month=date.day).isoformat()
                candidate.leave_open("date order", {order: date.isoformat(), order[1::-1] + "Y": swapped})
            yield candidate


def holds_a_date(text: str) -> bool:
    return bool(re.search(_YEAR, text) and _DATE.search(text))


def parse_date(text: str, order: str) -> datetime.date | None:
    found = _DATE.search(text)
    return found and (_date_of(found, order, _LANGUAGES) or _date_of(found, order[1::-1] + "Y", _LANGUAGES))


def _settled_order(layout: Layout, convention: Convention) -> str:
    """By a date that can be read only one way, then by the country."""
    numeric = [found for found in _DATE.finditer(layout.text) if found["numeric"]]
    if convention.date_order == "YMD" and all(each["short"] and _date_of(each, "YMD") for each in numeric):
        return "YMD"
    day_first = any(int(each["one"]) > 12 and _date_of(each, "DMY") for each in numeric)
    month_first = any(int(each["other"]) > 12 and _date_of(each, "MDY") for each in numeric)
    if day_first != month_first:
        return "DMY" if day_first else "MDY"
    if convention.places:
        return convention.date_order
    return "DMY" if _VALUE_ADDED_TAX.search(layout.text) or any(each["mark"] == "." for each in numeric) else ""


def _date_of(found: re.Match[str], order: str, languages: tuple[str, ...] = ()) -> datetime.date | None:
    if not (found["year_first"] or found["numeric"]):
        return _with_month_name(
            re.sub(r"25\d\d", lambda year: str(int(year[0]) - _BUDDHIST_YEARS), found[0]), languages
        )
    digits = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", found[0].replace("元", "1"))
    parts = dict(zip("YMD" if found["year_first"] else order, map(int, re.findall(r"\d+", digits)), strict=True))
    year = parts["Y"]
    if found["era"] or 100 <= year < 200:
        year += _ERAS[found["era"] or "民國"]
    elif year < 100:
        year += 2000 if year < 69 else 1900  # as POSIX has it
    elif year >= 2500:
        year -= _BUDDHIST_YEARS
    try:
        return datetime.date(year, parts["M"], parts["D"]) if year in _YEARS else None
    except ValueError:
        return None


@lru_cache(1024)
def _with_month_name(text: str, languages: tuple[str, ...]) -> datetime.date | None:
    spaced = re.sub(r"(?<=\d)(?=[A-Za-z]{3})|(?<=[A-Za-z]{3})(?=\d)", " ", text)
    found = _parser(languages, "YMD" if re.match(_YEAR, text) else "DMY").get_date_data(spaced).date_obj
    return found.date() if found and found.year in _YEARS else None


@lru_cache
def _parser(languages: tuple[str, ...], order: str) -> DateDataParser:
    settings = {"DATE_ORDER": order, "STRICT_PARSING": True, "PARSERS": ["absolute-time"], "TIMEZONE": "UTC"}
    return DateDataParser(languages=list(languages), settings=settings)
