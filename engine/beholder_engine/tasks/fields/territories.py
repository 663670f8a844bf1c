"""How each country writes money and dates, from Unicode's CLDR through Babel."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache

from babel import Locale, UnknownLocaleError, localedata
from babel.core import get_global
from babel.numbers import get_territory_currencies

# What bills print, and CLDR does not list.
_OTHER_SIGNS = {
    "円": "JPY", "元": "CNY", "RMB": "CNY", "원": "KRW", "S$": "SGD", "AU$": "AUD", "C$": "CAD", "EURO": "EUR",
    "Euro": "EUR", "Fr": "CHF", "SFr": "CHF", "Rs": "INR", "RP": "IDR", "TL": "TRY", "KD": "KWD", "BD": "BHD",
    "DT": "TND", "lei": "RON", "Lei": "RON", "đ": "VND", "VNĐ": "VND", "руб": "RUB", "грн": "UAH", "บาท": "THB",
}  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class Territory:
    """A country or a region, in its most used language."""

    code: str
    names: tuple[str, ...]
    language: str
    currency: str
    sign: str
    date_order: str  # "DMY", "MDY" or "YMD"; nothing where both of the first two are common


@cache
def territories() -> dict[str, Territory]:
    found = {}
    english = Locale("en").territories
    for code in get_global("territory_currencies"):
        try:
            (currency, *_), locale = get_territory_currencies(code), Locale.parse(f"und_{code}")
        except (ValueError, UnknownLocaleError):
            continue
        order = "".join(dict.fromkeys(re.findall("[dMy]", locale.date_formats["short"].pattern))).upper()
        found[code] = Territory(
            code=code,
            names=(english.get(code, code), locale.territories.get(code, code)),
            language=locale.language,
            currency=currency,
            sign=locale.currency_symbols.get(currency, currency).strip(".\u200b\u200f") or currency,
            # Canada and South Africa have the ISO order as their standard, and print the others.
            date_order="" if order == "YMD" and locale.language == "en" else order,
        )
        localedata._cache.clear()  # all of them would hold 100 MB
    return found


@cache
def currencies_by_sign() -> dict[str, tuple[str, ...]]:
    """By code or symbol. The first is the one that it means in English."""
    in_use = {each.currency for each in territories().values()}
    pairs = [(sign, code) for code, sign in Locale("en").currency_symbols.items() if code in in_use]
    pairs += [*_OTHER_SIGNS.items(), *((code, code) for code in in_use), ("￥", "CNY"), ("Rs", "LKR"), ("Rs", "NPR")]
    found: dict[str, dict[str, None]] = defaultdict(dict, {"￥": {"JPY": None}})
    for sign, code in (*pairs, *((each.sign, each.currency) for each in territories().values())):
        found[sign][code] = None
    return {sign: tuple(codes) for sign, codes in found.items()}


def decimals_of(currency: str) -> int:
    """As cash is counted."""
    fractions = get_global("currency_fractions")
    return int(fractions.get(currency, fractions["DEFAULT"])[2])
