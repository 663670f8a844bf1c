"""Answers a question by looking at a photo or a clip."""

from collections.abc import Generator, Iterator

from beholder_engine.llm.generation import Generation
from beholder_engine.llm.guides.candidates import CandidateConstraint
from beholder_engine.llm.guides.decisions import YesNo
from beholder_engine.media.items import Clip
from beholder_engine.tasks.answer.boxes import with_boxes
from beholder_engine.tasks.answer.clips import answer_about_clip
from beholder_engine.tasks.decide import weigh
from beholder_engine.tasks.steps.closer import SURE_LOG_ODDS, Look, glanced_picture, look_closer, presence, subject_of
from beholder_engine.tasks.steps.material import Material
from beholder_engine.tasks.steps.reply import declined_for_its_language, said, with_facts, written
from beholder_engine.tasks.steps.toolkit import Toolkit
from beholder_engine.types.events import Decision, Event, Progress

_ABSENT_LOG_ODDS = -0.5
_MIN_YES_NO_LOGPROB = -1.6
# In the words that small models were trained on. Left to write a sentence, they start on it before they have looked.
_BRIEFLY = {
    "count": "Answer with a number.",
    "thing": "Give a very brief answer.",
    "scene": "Give a very brief answer.",
}


def answer_by_looking(host: Generation, toolkit: Toolkit, material: Material) -> Iterator[Event]:
    if (yield from declined_for_its_language(host, toolkit, material)):
        return
    if any(isinstance(each, Clip) for each in material.latest):
        yield from answer_about_clip(host, toolkit, material)
        return
    question = material.question
    job = "describe"
    if question.strip() and material.latest_pages:
        job = yield from toolkit.interpreter.classify("photo_job", question, host.cancelled)

    opening = "No, " if job in ("presence", "yes-no") else ""
    is_closed = toolkit.is_small and opening and (yield from _takes_yes_or_no(host, material))
    if toolkit.is_small and opening and not is_closed:
        job = "thing"

    look = Look([0.0])
    picture = glanced_picture(host, material)
    takes_for_granted = job not in ("describe", "scene") and not (is_closed and job == "presence")
    can_check = len(material.latest) == 1 and (picture or toolkit.is_small)
    if takes_for_granted and can_check and (thing := subject_of(toolkit, question)):
        look = Look((yield from presence(host, material, thing, is_assumed=True)))
        if picture and (look.log_odds[0] < SURE_LOG_ODDS or (job == "where" and not toolkit.model.box_key)):
            look = yield from look_closer(picture, material, look.log_odds, lambda shown: presence(host, shown, thing))
        if toolkit.is_small and look.log_odds[0] < _ABSENT_LOG_ODDS:
            text = f"{opening}I cannot see any {thing} in this picture."
            yield from said(host, material, text, answered=False, looked_closer=look.is_closer)
            return
        if picture and look.is_closer and not toolkit.is_small:
            material = material.showing(picture.with_detail("medium"))
        elif look.part and job == "thing":
            material = material.showing(look.part)

    if is_closed:
        look = yield from weigh(host, toolkit, material, YesNo(), is_about_presence=job == "presence")
        decision = YesNo().answer_from(host, look.log_odds).result
        assert isinstance(decision, Decision)
        text = f"Probably {decision.choice}, but I am not sure." if decision.unsure else f"{decision.choice.title()}."
        yield from said(host, material, text, sources=look.sources, looked_closer=look.is_closer)
        return

    brief = _BRIEFLY.get(job) if toolkit.is_small else None
    events = written(host, toolkit, material, material.asking(question=brief and f"{question}\n{brief}"))
    if toolkit.model.box_key:
        events = with_boxes(host, toolkit, material, events, must_point=job in ("count", "where"))
    yield from with_facts(events, sources=() if toolkit.model.box_key else look.sources, looked_closer=look.is_closer)


def _takes_yes_or_no(host: Generation, material: Material) -> Generator[Progress, None, bool]:
    """Asking whether it is on the left or the right, for one, starts as if it did."""
    constraint = CandidateConstraint(host.tokenizer, ("Yes", "No"), " " * host.needs_leading_space)
    yield from host.side_question(material.asking(question=f"{material.question}\n{_BRIEFLY['scene']}"), constraint, 1)
    return (constraint.opening_logprob or 0) > _MIN_YES_NO_LOGPROB
