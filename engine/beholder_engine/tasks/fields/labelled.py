"""Finds any field by its label: the words on the page that are like its name or its description."""

import re
from collections.abc import Iterator
from decimal import Decimal

from rapidfuzz import fuzz

from beholder_engine.document.page import PageSpan
from beholder_engine.document.values import values_in
from beholder_engine.tasks.fields.concepts import concepts_in, is_kind_of_number, plain_words
from beholder_engine.tasks.fields.layout import Candidate, Cell, Layout, Row
from beholder_engine.tasks.fields.money import parse_amount
from beholder_engine.tasks.fields.specs import FieldSpec

_MIN_SIMILARITY = 80  # of 100, between two spellings of a word
_MIN_SIMILARITY_AS_A_WHOLE = 92
_MAX_LABEL_WORDS = 5
_MAX_LINE_WORDS = 8  # more make a sentence
PARTICLES = frozenset("a an at by for in is it no of on s that the to der des die de du la le del el di".split())  # noqa: SIM905
_GENERAL = {
    "number",
    "person",
    "money",
}  # a label may leave out "no.", "name" or "cost"
_TOO_BROAD = {"judgement", "job", "money", "final", "paid", "other_date"}  # their words are not synonyms
_CODE = re.compile(r"(?<!\w)(?=[\w/.-]*\d)\w(?:[\w/.-]|(?<=-) (?=\d))*(?<![/.-])")
_SPACED_CODE = re.compile(r"(?<!\w)(?:[A-Z]{1,4} )?(?=[\w/.-]*\d)\w[\w/.-]*(?: [A-Z\d/.-]+(?![^ ]))*(?<![/.-])")
_NUMBER = re.compile(r"-?\d+(?:[.,']\d+)*")
_LABEL_END = re.compile(r"\s*(?:[:：#=]|(?<!\d)\.(?!\w))+\s*|\s+")


def label_match(spec: FieldSpec, label: str) -> float:
    """From 0 to 1: whether every telling word of the field's name is in the label, and how little else is."""
    printed = [word for word in plain_words(label) if not word.isdigit()]
    best = float(fuzz.ratio("".join(plain_words(spec.name)), "".join(printed)) >= _MIN_SIMILARITY_AS_A_WHOLE)
    for asked, weight in ((plain_words(spec.name), 1.0), (plain_words(spec.description), 0.8)):
        wanted = [word for word in asked if word not in PARTICLES] or asked
        telling = [word for word in wanted if not concepts_in(word) & _GENERAL] or wanted
        if telling and all(any(_is_alike(word, each) for each in printed) for word in telling):
            extra = [
                each for each in printed if each not in PARTICLES and not any(_is_alike(word, each) for word in wanted)
            ]
            extra = [each for each in extra if not concepts_in(each) & _GENERAL]
            missing = [word for word in wanted if not any(_is_alike(word, each) for each in printed)]
            best = max(best, weight * 0.9 ** len(missing) / (1 + len(extra) / 2))
        elif printed and len(wanted) > 1:  # a shorter way to say it: its initials, or its last word
            own = [each for each in printed if each not in PARTICLES and not concepts_in(each) & _GENERAL]
            is_initials = "".join(own) in ("".join(word[0] for word in words) for words in (wanted, telling))
            is_head = len(own) == 1 and "date" not in concepts_in(own[0]) and _is_alike(telling[-1], own[0])
            best = max(best, weight * (0.8 if is_initials and len(own[0]) > 1 else 0.6 * is_head))
    return best


def find_labelled(layout: Layout, spec: FieldSpec) -> Iterator[Candidate]:
    """What follows a matching label: in its own cell, in the next one, or under it."""
    for row, cell in layout.cells():
        for label, rest in _label_splits(cell):
            match = _document_number_match(label) if spec.role == "document_number" else label_match(spec, label)
            for place, value in enumerate(_places(layout, row, cell, rest) if match else ()):
                if found := _value_in(value, spec):
                    is_line = not rest.text and len(value.text.split()) > len(found[1].text.split())
                    if spec.role == "document_number" and is_line and "number" not in concepts_in(label):
                        continue  # as a street is, under the heading "Invoice"
                    is_clear = _is_marked(cell, rest) or spec.role != "text"
                    is_exact = match == 1 and (" " in label or len(value.text.split()) < 3)
                    score = 4 * match - place / 2 - (0 if is_clear else 1 if is_exact else 2)
                    is_in_prose = len(cell.text.split()) > _MAX_LINE_WORDS and not cell.text.startswith(label)
                    score -= 2 * (is_in_prose and spec.role == "document_number")
                    yield Candidate(found[0], found[1], row, score, label)
                    break


def labelled_values(layout: Layout, spec: FieldSpec) -> Iterator[Candidate]:
    """Whatever follows any label, for the model to choose among."""
    for row, cell in layout.cells():
        marked = [(label, rest) for label, rest in _label_splits(cell) if _is_marked(cell, rest)]
        for label, rest in marked[:1] if cell is row.cells[0] or ":" in cell.text else ():
            places = list(_places(layout, row, cell, rest)) if len(row.cells) > 1 or ":" in cell.text else []
            if places and (found := _value_in(places[0], spec)):
                yield Candidate(*found, row, 0, label)


def find_by_kind(layout: Layout, spec: FieldSpec) -> Iterator[Candidate]:
    """Addresses, phone numbers and times are known by their form, so they need no label, unless they are someone's."""
    needs_label = bool(set(plain_words(spec.name)) - {"address"}) and "customer" in spec.concepts
    for row, cell in layout.cells():
        for value in values_in(cell.text):
            label = layout.label_before(row, cell, value.start)
            if value.kind == spec.role and not (needs_label and "customer" not in concepts_in(label)):
                is_fax = ("fax" in concepts_in(label)) != ("fax" in spec.concepts)
                yield Candidate(value.text, cell.part(value.start, value.end), row, 3 - 2.5 * is_fax, label)


def _is_alike(asked: str, printed: str) -> bool:
    if asked == printed or asked.removesuffix("s") == printed.removesuffix("s"):
        return True
    if ord(asked[0]) >= 0x3000:
        return asked in printed
    meant = concepts_in(asked) - _TOO_BROAD
    is_translation = bool(meant) and meant <= concepts_in(printed) and not is_kind_of_number(asked)
    is_compound = len(asked) >= 5 and printed.startswith(asked)
    return is_translation or is_compound or (len(asked) >= 5 and fuzz.ratio(asked, printed) >= _MIN_SIMILARITY)


def _document_number_match(label: str) -> float:
    concepts = concepts_in(label)
    words = plain_words(label)
    if concepts & {"date", "total", "customer", "phone", "other_date", "discount"} or not words:
        return 0
    if "document" in concepts and (
        "number" in concepts_in(words[-1]) or "document" in concepts_in(" ".join(words[-2:]))
    ):
        return 1 if "number" in concepts else 0.8
    return 0.5 if concepts == {"number"} and len(words) == 1 and words != ["no"] else 0


def _label_splits(cell: Cell) -> Iterator[tuple[str, PageSpan]]:
    """Each way in which a cell may hold a label and then a value. A label has no figure in it."""
    text = cell.text
    start = 0
    for gap in _LABEL_END.finditer(text + " "):
        label = text[start : gap.start()]
        if re.search(r"\d\d(?!\d*\))", label.rpartition(" ")[2]):
            start = gap.end()
        elif 0 < len(label.split()) <= _MAX_LABEL_WORDS:
            yield label, cell.part(min(gap.end(), len(text)), len(text))


def _is_marked(cell: Cell, rest: PageSpan) -> bool:
    """Whether it is plain where the label ends."""
    return not rest.text or bool(re.search("[:：#=]$", cell.text[: rest.start - cell.span.start].strip()))


def _places(layout: Layout, row: Row, cell: Cell, rest: PageSpan) -> Iterator[PageSpan]:
    if rest.text:
        yield rest
        return
    following = [each for each in row.cells[row.cells.index(cell) + 1 :] if re.search(r"\w", each.text)]
    below = layout.below(row, cell)
    is_heading = len(row.cells) > 2 and below and not re.search(r"\d|[:：]$", row.text) and not cell.text.endswith(":")
    for each in [below] if is_heading else [*following[:1], below]:
        if each and not re.match(r"[^\d:]+[:：]", each.text):  # that would be the next label
            yield each.part(len(each.text) - len(each.text.lstrip(":：# ")), len(each.text))


def _value_in(span: PageSpan, spec: FieldSpec) -> tuple[object, PageSpan] | None:
    text = span.page.text[span.start : span.end]
    start = 0
    end = len(text)
    if spec.role in ("number", "document_number") or (spec.role == "text" and "number" in spec.concepts):
        pattern = {"number": _NUMBER, "document_number": _CODE}.get(spec.role, _SPACED_CODE)
        if not (found := pattern.search(text)) or found.start() > 4 or text[: found.start()].endswith("("):
            return None
        start, end = found.span()
    elif spec.role == "phone":
        if not (found := re.match(r"[+(]?\d[\d ()./-]{5,}\d", text)):
            return None
        end = found.end()
    elif following := re.search(r"\s+\S+ ?[:：](?!\d|//)", text):
        end = following.start()
    part = PageSpan(span.page, span.start + start, span.start + end)
    if spec.role != "number":
        return (part.text, part) if part.text else None
    number = parse_amount(part.text)
    return None if number is None else (number * (Decimal(-1) if part.text.startswith("-") else 1), part)
