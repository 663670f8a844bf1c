"""Chooses among a field's candidates, with the model where the layout is not sure, and says what is in doubt."""

from collections.abc import Generator
from dataclasses import dataclass, replace

from beholder_engine.llm.generation import Generation
from beholder_engine.llm.guides.candidates import CandidateConstraint
from beholder_engine.tasks.fields.concepts import concepts_in
from beholder_engine.tasks.fields.labelled import labelled_values
from beholder_engine.tasks.fields.layout import Candidate
from beholder_engine.tasks.fields.ranking import FieldRanker, is_a_bills_own
from beholder_engine.tasks.fields.specs import FieldSpec
from beholder_engine.types.events import UNSETTLED, UNSETTLED_DATE, FieldEvidence, Progress
from beholder_engine.types.messages import Message

_MAX_CANDIDATES = 4
_MAX_SHOWN = 40
_NOT_STATED = "Not stated"
_CLEAR_LEAD = 2.0  # in score: beyond it, a rival is not worth the model's time
_NEAR_TIE = 0.4  # within it, the model's choice wins
_MIN_SCORE = 1.0
_HOPELESS = 0.1
_MIN_SURE_SCORE = {"issuer": 3.0, "person": 2.0, "date": 0.9}
_USUAL_SURE_SCORE = 2.5
_MIN_CONFIDENCE = 0.7  # of OCR's least sure character


@dataclass(frozen=True)
class Chosen:
    """A field's value, or none, and the reason to check it, if there is one."""

    candidate: Candidate | None
    doubt: str = ""

    def evidence(self) -> FieldEvidence:
        if not (candidate := self.candidate):
            return FieldEvidence(needs_review=bool(self.doubt), reason=self.doubt)
        reason = f"{self.doubt} {_left_open(candidate)}".strip()
        evidence = FieldEvidence(needs_review=bool(reason), reason=reason, **candidate.facts)
        if not candidate.span.text:
            return evidence
        source = candidate.span.source()
        return replace(evidence, printed=source.text, page=source.page, box=source.box, digest=source.digest)


def choose(host: Generation, spec: FieldSpec, ranker: FieldRanker) -> Generator[Progress, None, Chosen]:
    ranked = ranker.rank(spec)
    if not ranked or ranked[0].score < min(_MIN_SCORE, _MIN_SURE_SCORE.get(spec.role, _MIN_SCORE) - 0.5):
        return (yield from _without_a_label(host, spec, ranker))
    best = ranked[0]
    if best.value == "":
        return Chosen(None, "Nothing is filled in by its label.")
    rivals = [each for each in ranked[1:_MAX_CANDIDATES] if max(best.score - _CLEAR_LEAD, _HOPELESS) < each.score]
    rivals = [each for each in rivals if each.span.text]
    if rivals and not (best.confirmed and best.score - rivals[0].score > _NEAR_TIE):
        second = (yield from _model_choice(host, spec, [best, *rivals])) or best
        if second is not best:
            chosen, other = (second, best) if best.score - second.score < _NEAR_TIE else (best, second)
            return Chosen(chosen, f"Two readings disagree: it may be “{other.span.text}”.")
    is_own_date = spec.role == "date" and not is_a_bills_own(spec) and not concepts_in(best.label) & {"date"}
    is_weak = best.score < _MIN_SURE_SCORE.get("" if is_own_date else spec.role, _USUAL_SURE_SCORE)
    return Chosen(best, best.doubt or faintness(best) or "Little on the page says that this is it." * is_weak)


def _without_a_label(host: Generation, spec: FieldSpec, ranker: FieldRanker) -> Generator[Progress, None, Chosen]:
    """A bill need have no tax, tip or currency. Any other field may be printed under other words than its name."""
    if spec.role == "currency" or (spec.role == "amount" and spec.amount_kind not in (None, "total", "charge")):
        is_named = any(spec.amount_kind in each.concepts and each.value for each in ranker.bill.of_kind("tax"))
        return Chosen(None, FieldEvidence.NOT_FOUND * (is_named or spec.needs_a_filler))
    printed = ranker.printed(spec) or list(labelled_values(ranker.layout, spec))
    is_own = spec.role in ("text", "number", "amount", "date") and not is_a_bills_own(spec)
    if is_own and printed and (found := (yield from _model_choice(host, spec, printed[:_MAX_SHOWN], may_decline=True))):
        return Chosen(found, f"No label is like its name. The model chose what stands by “{found.label}”.")
    return Chosen(None, FieldEvidence.NOT_FOUND)


def _left_open(candidate: Candidate) -> str:
    if candidate.is_flagged_elsewhere or not (readings := candidate.facts.get("readings")):
        return ""
    *others, last = (f"{each:g}" if isinstance(each, float) and abs(each) < 1e6 else each for each in readings.values())
    opening = UNSETTLED_DATE if "swapped_date" in candidate.facts else UNSETTLED
    return f"{opening} It may be {', '.join(map(str, others))} or {last}."


def faintness(candidate: Candidate) -> str:
    is_faint = not candidate.confirmed and candidate.span.confidence < _MIN_CONFIDENCE
    return "The print is faint." if is_faint else ""


def _model_choice(
    host: Generation, spec: FieldSpec, candidates: list[Candidate], *, may_decline: bool = False
) -> Generator[Progress, None, Candidate | None]:
    """The model is shown only the rows in question, and can answer only with one of their values."""
    ordered = sorted(candidates, key=lambda each: each.row.number)
    rows = dict.fromkeys(f"{e.label.rstrip(': ')}: {e.span.text}" if may_decline else e.row.text for e in ordered)
    way_out = f" If it is not given, say {_NOT_STATED}." * may_decline
    question = f"What is {spec.description or 'the ' + spec.words}?{way_out} Answer briefly."
    answers = [*(each.span.text for each in candidates), *[_NOT_STATED] * may_decline]
    constraint = CandidateConstraint(host.tokenizer, answers, " " * host.needs_leading_space)
    text = yield from host.side_question([Message("user", "\n".join([*rows, "", question]))], constraint)
    return next((each for each in candidates if each.span.text == text), None)
