"""Finds the names that have no label: who issued a document, whose card it is, its title and its address."""

import re
from collections.abc import Iterator
from statistics import median

from beholder_engine.document.page import PageSpan
from beholder_engine.document.text.geometry import union
from beholder_engine.document.text.scripts import folded
from beholder_engine.document.values import values_in
from beholder_engine.tasks.fields.concepts import concepts_in, plain_words
from beholder_engine.tasks.fields.layout import Candidate, Cell, Layout, Row

_TOP_ROWS = 10
_FOOT_ROWS = 5
_NOT_A_NAME = {"document", "boilerplate", "phone", "fax", "date", "total", "tax", "customer", "number", "paid", "email"}
_MAX_ROWS_IN_A_PART = 3
_REGISTRATION = re.compile(r"\s*[(<\[]?\s*(?:[A-Za-z.: -]{0,12}[.:])?\s*[A-Z]{0,2}\d{5,}.*$")
_POSTCODE = re.compile(r"\b\d{4,6}\b|\b[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}\b")
_STREET = re.compile(r"(?i)^\W*(?:no\W*|lot\W*)?\d|\d.*,|[^\W\d]{4}\.? \d{1,4}[a-z]?$|[区區市町村路街道]\w{0,8}\d")


def find_issuers(layout: Layout) -> list[Candidate]:
    """On a letter, a company below a letterhead of another name is more likely whom it is sent to."""
    names = sorted(_names(layout), key=lambda each: -each.score)
    head = min((each for each in names if each.score > 1.5), key=lambda each: each.row.number, default=None)
    is_a_letter = layout.pages[0].read.source != "ocr" and "total" in concepts_in(layout.text)
    if head and head.row.number <= 1 and is_a_letter and not (best := names[0]).confirmed:
        is_another = not {*plain_words(str(head.value))} & {*plain_words(str(best.value))}
        if is_another and head.row.number < best.row.number:
            head.score, head.doubt = best.score + 2, f"It may be “{best.value}”."
    foot = " ".join(row.text for row in layout.rows[_TOP_ROWS:][-_FOOT_ROWS:])
    if names and is_a_letter and "legal_form" in concepts_in(foot):  # the letterhead may be a logo, with no words
        for each in names:
            is_another = folded(str(each.value))[:8] not in folded(foot)
            each.doubt = each.doubt or "The foot of the page names another company." * is_another
    return names


def _names(layout: Layout) -> Iterator[Candidate]:
    """A name with a legal form or under a heading such as "Seller", or one that is large, high and over an address."""
    usual = _usual_height(layout)
    domains = _domains(layout)
    for row, cell in _phrases(layout):
        span = _with_its_first_line(layout, row, cell, cell.part(0, len(_REGISTRATION.sub("", cell.text))))
        label = layout.label_before(row, cell, 0)
        if own := re.match(r"[^:：]{3,20}[:：] ?", span.text):
            label, span = own[0], PageSpan(span.page, span.start + own.end(), span.end)
        about = concepts_in(label) if label.rstrip().endswith((":", "：")) else None
        party = "issuer" if about and "issuer" in about else _party_above(layout, row, cell)
        name = span.text.rstrip(",")
        words = plain_words(name)
        if not words or _party_named(name) or (about is not None and not about & {"issuer", "person"}):
            continue
        concepts = concepts_in(name) - ({"number"} if not re.search(r"\d|#", cell.text) else set())
        if len(words) > 2 and not re.search(r"\d", row.text):
            concepts -= {"paid"}  # with no amount beside it, a word such as "bar" or "card" is part of a name
        ending = " ".join(words[-2:]) + " " + name[:4] * (name > "\u3000")
        has_form = not concepts & {"total", "tax"} and "legal_form" in concepts_in(ending)
        is_too_short = len(re.findall(r"[^\W\d_]", name)) < (2 if name > "\u3000" else 4)
        if is_too_short or len(words) > 9 or (row.number >= _TOP_ROWS and not has_form and party != "issuer"):
            continue
        above, below = layout.above(row, cell), layout.below(row, cell)
        is_named = party == "issuer" and (has_form or about is not None or bool(above and _party_named(above.text)))
        is_a_town = above and _STREET.search(above.text) and re.search(r", ?\w\w$", name)
        score = 3 * has_form + 4 * is_named + max(0, 2 - row.number / 4) + min(1, cell.height / usual - 1)
        line = cell.span.page.lines[cell.span.line]
        score += row.number == 0 and bool(line.font_size) and (line.bold or cell.height > 1.2 * usual)  # a letterhead
        score += 1.5 * ("issuer" in concepts and not concepts & _NOT_A_NAME)
        score += bool(below and (_STREET.search(below.text) or _REGISTRATION.search(below.text)))
        score += any(folded(name).startswith(each[:6]) for each in domains)
        score -= 3 * bool(concepts & _NOT_A_NAME and not has_form) + 2 * name.islower()
        score -= 6 * bool(party == "customer" or is_a_town) + 2 * ("job" in concepts and not has_form)
        score -= 3 * bool(not has_form and (_STREET.search(name) or _POSTCODE.search(name) or re.search("@|www", name)))
        yield Candidate(name, span, row, score, confirmed=is_named or _is_repeated(name, layout))


def _party_above(layout: Layout, row: Row, cell: Cell) -> str:
    """Whose part of the page a line is in, by the nearest heading over it."""
    for earlier in reversed(layout.rows[max(0, row.number - _MAX_ROWS_IN_A_PART) : row.number]):
        in_line = (each for each in earlier.cells if len(earlier.cells) == 1 or each.is_in_line_with(cell))
        is_beside = len(earlier.cells) == 1 and not any(earlier.cells[0].is_in_line_with(each) for each in row.cells)
        if not is_beside and (party := next(filter(None, (_party_named(each.text) for each in in_line)), "")):
            return party
    return ""


def _party_named(text: str) -> str:
    """Of a heading, such as "Bill to", that names nobody yet."""
    words = plain_words(text)
    concepts = concepts_in(text)
    if "customer" in concepts and len(words) <= 3 and not concepts & {"number", "boilerplate", "legal_form"}:
        return "customer"
    return "issuer" * ("seller" in concepts and len(words) <= 2)


def find_people(layout: Layout) -> Iterator[Candidate]:
    """A few capitalised words, which are large, over a job's title, or part of an e-mail address."""
    usual = _usual_height(layout)
    mailboxes = "".join(folded(each.text.partition("@")[0]) for each in values_in(layout.text) if each.kind == "email")
    for row, cell in layout.cells():
        words = cell.text.split()
        is_a_name = 2 <= len(words) <= 5 or re.fullmatch("[\u3040-\u9fff]{2,5}", cell.text)
        if (
            is_a_name
            and not re.search(r"[\d@:&]", cell.text)
            and not concepts_in(cell.text) & {"legal_form", "job", *_NOT_A_NAME}
        ):
            below = layout.below(row, cell)
            score = 2 * any(len(each) > 2 and folded(each) in mailboxes for each in words) + min(
                1, cell.height / usual - 0.5
            )
            score += 2 * bool(below and "job" in concepts_in(below.text)) - 2 * cell.text.islower()
            yield Candidate(
                cell.text, cell.span, row, score - any(folded(cell.text).startswith(d) for d in _domains(layout))
            )


def find_jobs(layout: Layout) -> Iterator[Candidate]:
    person = max(find_people(layout), key=lambda each: each.score, default=None)
    for row, cell in layout.cells():
        above = layout.above(row, cell)
        is_under_the_name = bool(person and above and above.span == person.span)
        concepts = concepts_in(cell.text)
        if not re.search(r"[\d@]", cell.text) and "legal_form" not in concepts:
            yield Candidate(cell.text, cell.span, row, 3 * ("job" in concepts) + 1.5 * is_under_the_name)


def find_titles(layout: Layout) -> Iterator[Candidate]:
    """The largest print near the top, with the lines of that size that follow it."""
    usual = _usual_height(layout)
    for row, cell in ((each, cell) for each in layout.rows[:_TOP_ROWS] for cell in each.cells):
        last = cell
        while (below := layout.below(layout.row_of(last), last)) and abs(below.height / cell.height - 1) < 0.15:
            if cell.height < 1.2 * usual or below.span.start < last.span.end:
                break
            last = below
        span = PageSpan(cell.span.page, cell.span.start, last.span.end)
        yield Candidate(span.text, span, row, 4 * (cell.height / usual - 1) + 1 - row.number / 5)


def find_addresses(layout: Layout) -> Iterator[Candidate]:
    """From a line that looks like a street, down to a postcode and the place after it."""
    for row, cell in layout.cells():
        if not _STREET.search(cell.text) or concepts_in(cell.text) & {
            "phone",
            "fax",
            "date",
            "total",
            "legal_form",
            "tax",
        }:
            continue
        lines = [cell]
        while len(lines) < 5 and (below := layout.below(layout.row_of(lines[-1]), lines[-1])):
            is_whole = _POSTCODE.search(" ".join(each.text for each in lines)[6:]) and not lines[-1].text.endswith(",")
            if is_whole or concepts_in(below.text) & _NOT_A_NAME or below.span.start < lines[-1].span.end:
                break
            lines.append(below)
        text = " ".join(each.text for each in lines)
        if _POSTCODE.search(text[6:]) and len(re.findall(r"[^\W\d_]{3,}", text)) >= 2:
            yield Candidate(
                text, PageSpan(cell.span.page, cell.span.start, lines[-1].span.end), row, max(0.5, 4 - row.number / 4)
            )


def _phrases(layout: Layout) -> Iterator[tuple[Row, Cell]]:
    """The cells, with neighbours joined where OCR has parted large, widely spaced words."""
    for row in layout.rows:
        phrase, *rest = row.cells
        for cell in rest:
            if cell.span.start == phrase.span.end + 1 and cell.box[0] - phrase.box[2] < 2 * cell.height:
                span = PageSpan(cell.span.page, phrase.span.start, cell.span.end)
                phrase = Cell(span, union([phrase.box, cell.box]), cell.height)
            else:
                yield row, phrase
                phrase = cell
        yield row, phrase


def _with_its_first_line(layout: Layout, row: Row, cell: Cell, span: PageSpan) -> PageSpan:
    """A long name is broken before its legal form, which alone is no name."""
    own = [word for word in plain_words(span.text) if len(word) > 1 and "legal_form" not in concepts_in(word)]
    above = layout.above(row, cell)
    is_same_style = bool(
        above
        and len(own) <= 2 - (row.number > 1)
        and abs(above.height / cell.height - 1) < 0.3
        and above.text.isupper() == cell.text.isupper()
        and not concepts_in(above.text)
        and not re.search(r"\d", above.text)
        and (len(own) == 1 or cell.span.page.read.source != "ocr")
    )
    if (
        above
        and above.span.end < span.start
        and span.text
        and (not own or is_same_style or above.text.endswith("&") or span.text[0] in "&(")
    ):
        return PageSpan(span.page, above.span.start, span.end) if "legal_form" in concepts_in(span.text) else span
    return span


def _usual_height(layout: Layout) -> float:
    return median([cell.height for _, cell in layout.cells()] or [1]) or 1


def _domains(layout: Layout) -> set[str]:
    addresses = (each.text for each in values_in(layout.text) if each.kind in ("email", "url"))
    return {folded(re.sub(r"^.*@|^(https?://)?(www\.)?", "", each).partition(".")[0]) for each in addresses} - {""}


def _is_repeated(name: str, layout: Layout) -> bool:
    return folded(layout.text).count(folded(name)) > 1
