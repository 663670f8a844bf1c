"""Where a document is from, and so what its currency sign and its dates mean. It is settled once for each."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from beholder_engine.base.errors import InputError
from beholder_engine.tasks.fields.concepts import concepts_in
from beholder_engine.tasks.fields.layout import Candidate, Layout
from beholder_engine.tasks.fields.territories import Territory, currencies_by_sign, territories

_STATES = (
    "A[KLRZ]|C[AOT]|D[CE]|FL|GA|HI|I[ADLN]|K[SY]|LA|M[ADEINOST]|N[CDEHJMVY]|O[HKR]|PA|RI|S[CD]|T[NX]|UT|V[AT]|W[AIVY]"
)
_TELLTALES = {  # the forms of addresses and of tax numbers, and scripts
    "US": rf"[A-Za-z], (?:{_STATES})(?:,? \d{{5}}\b|$)|[A-Za-z] (?!ID|IN)(?:{_STATES}) \d{{5}}(?:-\d{{4}})?$|\bUSA\b",
    "CA": r"\b[A-Z]\d[A-Z] \d[A-Z]\d\b|[A-Za-z], (?:AB|BC|MB|NB|NS|ON|QC|SK)$|\b[HQ]ST\b",
    "AU": r"\b(?:NSW|VIC|QLD|WA|SA|TAS|ACT|NT),? \d{4}\b|\bABN\b",
    "GB": r"\b[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}$",
    "JP": "[\u3040-\u30ff円]|合計|領収|令和",
    "CN": "[计额发费]",
    "KR": "[\uac00-\ud7af]{2}",
}
# A web address, an IBAN, or a European VAT number.
_COUNTRY_CODE = re.compile(
    r"(?:@|www\.)[\w.-]+\.([a-z]{2})\b(?!\.)|\b(?:IBAN|VAT|USt|TVA)\b[^\d]{0,20}\b([A-Z]{2}) ?\d\d"
)
_SOLD_ABROAD = {"co", "io", "ai", "tv", "me", "cc", "fm", "to"}  # domains that say nothing of a country
_ABOUT_MONEY = {"total", "subtotal", "final", "currency", "paid", "change", "money", "unit_price"}
_MAX_READINGS = 4
_WIDELY_USED = ("USD", "CAD", "AUD", "NZD", "SEK", "NOK", "DKK")


@dataclass(frozen=True)
class Convention:
    """`places` are where the document may be from, as far as it tells."""

    places: tuple[Territory, ...]
    currency: Candidate | None

    @property
    def code(self) -> str:
        return str(self.currency.value) if self.currency else ""

    @property
    def date_order(self) -> str:
        """Nothing, where it is left open."""
        orders = Counter(each.date_order for each in self.places)
        return (
            "" if not orders or "" in orders or ("MDY" in orders and len(orders) > 1) else orders.most_common(1)[0][0]
        )


def convention_of(layout: Layout, country: str | None) -> Convention:
    """`country` stands in where the document does not tell."""
    if country and country not in territories():
        raise InputError(f"{country} is no country's code. Give one such as US, GB or DE.")
    told = [territories()[code] for code in dict.fromkeys(_clues(layout)) if code in territories()]
    given = [territories()[country]] if country else []
    if not (currency := _likeliest_sign(layout)):
        return Convention(tuple(told or given), None)
    sign = str(currency.value)
    codes = currencies_by_sign()[sign][: 1 if sign == "£" else None]  # the islands' pounds are worth the same
    possible = [each for each in territories().values() if each.currency in codes]
    places = [each for each in told if each in possible] or [each for each in given if each in possible]
    readings = list(dict.fromkeys(each.currency for each in places)) or sorted(
        codes, key=lambda code: [*_WIDELY_USED, code].index(code)
    )
    currency.value = readings[0]
    if len(readings) > 1:
        currency.leave_open(sign, {code: code for code in readings[:_MAX_READINGS]})
    return Convention(tuple(places or possible), currency)


def _clues(layout: Layout) -> Iterator[str]:
    """Codes of territories, from the top down."""
    for row, cell in layout.cells():
        yield from (code for code, pattern in _TELLTALES.items() if re.search(pattern, cell.text))
        codes = ("".join(each) for each in _COUNTRY_CODE.findall(cell.text))
        yield from ("GB" if code == "uk" else code.upper() for code in codes if code not in _SOLD_ABROAD)
        *before, last = re.split(r", ?|(?<=\d) ", re.sub(r" \d{4,6}$", "", cell.text))
        if (before or len(row.cells) == 1) and (code := _by_name().get(last.casefold().strip(". "))):
            yield code


def _likeliest_sign(layout: Layout) -> Candidate | None:
    """A code such as CAD says which dollar "$" is. Letters may be a word, so they count most in a row about money."""
    printed = []
    for row, cell in layout.cells():
        for found in _sign_pattern().finditer(cell.text):
            before, after = cell.text[: found.start()], cell.text[found.end() :]
            if len(found[0]) == 1 and found[0].isascii() and found[0].isalpha():
                is_placed = None if re.search(r"\d", before) else re.match(r" ?\d[\d ,]*[.,]\d\d", after)
            else:
                is_placed = re.match(r"\W*(\d|$)", after) or re.search(r"\d\W{0,3}$", before)
            is_a_word = found[0].isalpha() and found[0].isascii()
            if not is_a_word or (is_placed and concepts_in(row.text) & _ABOUT_MONEY):
                printed.append(Candidate(found[0], cell.part(*found.span()), row, 4))
            elif len(found[0]) > 1 and (row.text == found[0] or re.match(r"\)|\d| \d+[.,]\d", after)):
                printed.append(Candidate(found[0], cell.part(*found.span()), row, 2))
    printed = [each for each in printed if each.score > 2] or printed
    counts = Counter(currencies_by_sign()[str(each.value)] for each in printed)

    def merit(candidate: Candidate) -> tuple[int, bool]:
        codes = currencies_by_sign()[str(candidate.value)]
        return sum(count for others, count in counts.items() if {*codes} <= {*others}), len(codes) == 1

    if best := max(printed, key=merit, default=None):
        best.confirmed = merit(best)[0] > 1
        best.score += merit(best)[0] > 2
    return best


@cache
def _sign_pattern() -> re.Pattern[str]:
    signs = "|".join(map(re.escape, sorted(currencies_by_sign(), key=len, reverse=True)))
    return re.compile(rf"(?<![A-Za-zÀ-ž])(?:{signs})(?![A-Za-zÀ-ž])")


@cache
def _by_name() -> dict[str, str]:
    return {name.casefold(): code for code, each in territories().items() for name in each.names if len(name) > 2}
