"""A small model's way to answer from print: with printed words that were chosen, and never with its own."""

import re
from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, takewhile

from beholder_engine.document.reader import TextReader
from beholder_engine.document.text.scripts import WORD, folded
from beholder_engine.llm.generation import Generation
from beholder_engine.llm.guides.candidates import CandidateConstraint
from beholder_engine.models.embedding.text_encoders import ExtractiveReader
from beholder_engine.retrieval.passages import Statement
from beholder_engine.retrieval.search import Hit, Line
from beholder_engine.tasks.steps.glance import at_a_glance
from beholder_engine.tasks.steps.material import Material
from beholder_engine.tasks.steps.reply import said
from beholder_engine.tasks.steps.sources import closest
from beholder_engine.tasks.steps.toolkit import Toolkit
from beholder_engine.types.events import Event, Progress

_SHOWN_LINES = 4
_MAX_SPAN_WORDS = 12
_MAX_QUOTED_WORDS = 120
_MIN_RANKER_LOG_ODDS = -3.5  # under it, and with no span found, the document does not say
_MIN_OPENING_LOGPROB = -2.0  # under it, the model wanted to say something that is not printed
_SPAN_BONUS = 3.0  # in log odds, for the statement in which the reader finds the answer
_LISTED_WITHIN = 4.0  # log odds of the best
_MAX_LISTED = 20
_SECTION_NUMBER = re.compile(r"^\d{1,2}(\.\d+)*[.)] ")  # it is no amount
_EDGES = ' \t\n;,."“”'


@dataclass(frozen=True)
class _Span:
    """Printed words, and the line that they are in."""

    text: str
    line: Line


def answer_with_extract(
    host: Generation, toolkit: Toolkit, material: Material, hits: Sequence[Hit]
) -> Generator[Event, None, bool]:
    """False where the print does not tell, and a picture may."""
    passages = [hit.passage for hit in hits]
    in_picture = not material.latest_documents and not (hits and hits[0].passage.page.part in material.documents)

    def read(reader: TextReader) -> tuple[list[Line], _Span | None, bool]:
        lines = toolkit.search(reader).statements(material.query, passages if in_picture else passages[:3])
        extractive = toolkit.extractive_reader()
        return lines, _extracted(extractive, material.query, lines) if extractive and lines else None, bool(extractive)

    lines, extracted, has_reader = yield from toolkit.reading(host, read)
    is_short = toolkit.count_tokens(material.printed) <= toolkit.text_budget
    is_ranked = bool(hits) and hits[0].log_odds is not None
    # Among a long text's many sentences, one fits by chance, so there it is the best passage that counts.
    odds = (
        max([hits[0].log_odds or 0, *(line.log_odds for line in lines if is_short or in_picture)]) if is_ranked else 0
    )
    may_be_there = odds >= _MIN_RANKER_LOG_ODDS or any(line.shares_words for line in lines)
    is_asked = in_picture or (not extracted and may_be_there and (is_short or not has_reader))
    chosen = (yield from _chosen(host, material, lines)) if lines and is_asked else None
    span = chosen or extracted
    bears_on_it = bool(lines) and odds >= _MIN_RANKER_LOG_ODDS and (is_ranked or not in_picture)
    if not span and not (bears_on_it and (material.is_about_text or not in_picture)):
        if not material.is_about_text or (in_picture and not any(page.is_dense for page in material.latest_pages)):
            return False
        names = " or ".join(dict.fromkeys(each.name for each in [*material.documents, *material.latest]))
        text = f"I could not find that in {names}." + " These passages come closest." * bool(passages)
        yield from said(host, material, text, answered=False, sources=tuple(closest(passages)))
        return True

    best = max(lines, key=lambda line: line.score + _SPAN_BONUS * bool(span and line is span.line))
    quoted = [best.statement] if span else _with_what_follows(best)
    sources = [
        best.passage.source(quoted),
        *closest([e for e in passages if e.page.number != best.passage.page.number]),
    ]
    text = "“" + "\n".join(each.text for each in quoted) + "”"
    if span:
        is_agreed = chosen and (not has_reader or (extracted and folded(extracted.text) == folded(chosen.text)))
        is_all = folded(span.text) == folded(best.statement.text)
        text = span.text if (in_picture and is_agreed) or is_all else f"{span.text}\n\n{text}"
        passage, statement = span.line.passage, span.line.statement
        value = passage.page.source(span.text, [(statement.printed, span.text, statement.block.box)], passage.heading)
        sources.insert(0, replace(value, answer_span=(0, len(span.text))))
    yield from said(host, material, text, sources=tuple(sources))
    return True


def answer_with_list(
    host: Generation, toolkit: Toolkit, material: Material, hits: Sequence[Hit]
) -> Generator[Event, None, bool]:
    """The statements that fit about as well as the best one, each with its page."""
    passages = [hit.passage for hit in hits]
    lines = yield from toolkit.reading(host, lambda reader: toolkit.search(reader).statements(material.query, passages))
    if not lines or (hits[0].log_odds or 0) < 2 * _MIN_RANKER_LOG_ODDS:
        return False
    # Where one of the best passages is a list or a table, that is what was asked for.
    entries = ([(each, s) for s in each.statements if s.block.rows or s.block.kind == "item"] for each in passages[:2])
    near = [line for line in lines[:_MAX_LISTED] if line.score > lines[0].score - _LISTED_WITHIN]
    near.sort(key=lambda line: (line.passage.page.file, line.passage.page.number))
    listed = next((each for each in entries if len(each) > 2), None) or [
        (line.passage, each)
        for line in near
        for each in (_with_what_follows(line) if _leads_in(line.statement) else [line.statement])
    ]
    items = {each.text.lstrip("-• "): passage.source([each]) for passage, each in listed}
    is_paged = any(len(each.pages) > 1 for each in material.documents)
    text = "\n".join(f"- {item}" + f" (page {source.page})" * is_paged for item, source in items.items())
    material.notes.append("These are the lines that fit best. Any that put it in other words may be left out.")
    yield from said(host, material, text, sources=tuple(items.values()))
    return True


def _extracted(reader: ExtractiveReader, question: str, lines: Sequence[Line]) -> _Span | None:
    """From the passages of the best lines, where a sentence keeps those that its pronouns refer to."""
    passages = list(dict.fromkeys(line.passage for line in lines))[:2]
    words = [[(word, each) for each in passage.statements for word in each.text.split()] for passage in passages]
    found = reader.extract(question, [[f" {word}" for word, _ in each] for each in words])
    extract, own, passage = max(zip(found, words, passages, strict=True), key=lambda each: each[0].log_odds)
    statement = own[extract.start][1]
    text = " ".join(word for word, each in own[extract.start : extract.end] if each is statement).strip(_EDGES)
    line = next((line for line in lines if line.statement is statement), Line(passage, statement, 0))
    return _Span(text, line) if text and extract.log_odds > 0 else None


def _chosen(host: Generation, material: Material, lines: Sequence[Line]) -> Generator[Progress, None, _Span | None]:
    """The model sees the pictures and the best lines, and can answer only with a run of their words."""
    shown = sorted(lines[:_SHOWN_LINES], key=lambda line: line.statement.block.box[1::-1])
    runs: dict[str, Line] = {}
    for line in reversed(lines[:_SHOWN_LINES]):
        text = line.statement.text
        text = _SECTION_NUMBER.sub("", text) if line.statement.block.kind == "heading" else text
        words = list(WORD.finditer(text))
        for at, first in enumerate(words):
            runs |= {text[first.start() : last.end()].strip(_EDGES): line for last in words[at : at + _MAX_SPAN_WORDS]}
    runs.pop("", None)
    if not runs:
        return None
    constraint = CandidateConstraint(
        host.tokenizer, (run + end for run in runs for end in ("", ".")), " " * host.needs_leading_space
    )
    evidence = "".join(f"{line.statement.text}\n" for line in shown)
    messages = material.asking(f"{evidence}\n", question=f"{material.query}\nGive a very brief answer.")
    text = (yield from host.side_question(at_a_glance(messages, host.options.detail), constraint)).removesuffix(".")
    is_new = folded(text) not in folded(material.query)
    is_meant = (constraint.opening_logprob or 0) >= _MIN_OPENING_LOGPROB
    return _Span(text, runs[text]) if text in runs and is_new and is_meant else None


def _with_what_follows(line: Line) -> list[Statement]:
    """A heading or a lead-in goes with the rest of its passage, and a sentence with the rest of its paragraph."""
    first, *rest = line.passage.statements[line.passage.statements.index(line.statement) :]
    if not _leads_in(first):
        rest = [each for each in rest[:1] if each.block is first.block and re.search(r"\w[.!?]$", each.text)]
    counts = list(accumulate(len(each.text.split()) for each in rest))
    return [
        first,
        *(each for each, _ in takewhile(lambda pair: pair[1] <= _MAX_QUOTED_WORDS, zip(rest, counts, strict=True))),
    ]


def _leads_in(statement: Statement) -> bool:
    return statement.block.kind == "heading" or statement.text.endswith((":", "："))
