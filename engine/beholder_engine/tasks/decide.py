"""Yes or no, a choice or a score about a conversation's attachments."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from statistics import fmean

from beholder_engine.llm.generation import Generation
from beholder_engine.llm.guides.decisions import Choice, DecisionGuide, LogOdds, YesNo
from beholder_engine.tasks.steps.closer import SURE_LOG_ODDS, Look, glanced_picture, look_closer, presence, subject_of
from beholder_engine.tasks.steps.evidence import evidence_for, find_hits
from beholder_engine.tasks.steps.material import Material
from beholder_engine.tasks.steps.sources import closest
from beholder_engine.tasks.steps.toolkit import Toolkit
from beholder_engine.types.events import Decision, Event, Progress


def decide(host: Generation, toolkit: Toolkit, material: Material, guide: DecisionGuide) -> Iterator[Event]:
    if material.documents or any(page.has_print for page in material.pages):
        hits = yield from find_hits(host, toolkit, material)
        evidence = yield from evidence_for(host, toolkit, material, hits, with_picture=not toolkit.is_small)
        answer = guide.answer_from(host, (yield from guide.log_odds(host, material.asking(*evidence))))
        yield replace(answer, sources=tuple(closest([hit.passage for hit in hits])), notes=tuple(material.notes))
        return
    is_routed = isinstance(guide, YesNo) and not host.decision_prompts and glanced_picture(host, material)
    job = (yield from toolkit.interpreter.classify("photo_job", material.question, host.cancelled)) if is_routed else ""
    look = yield from weigh(host, toolkit, material, guide, is_about_presence=job == "presence")
    if isinstance(guide, Choice) and toolkit.is_small and not host.decision_prompts and len(material.latest) == 1:
        look = yield from _confirmed(host, material, guide, look)
    answer = guide.answer_from(host, look.log_odds)
    yield replace(answer, sources=look.sources, looked_closer=look.is_closer, notes=tuple(material.notes))


def _confirmed(host: Generation, material: Material, guide: Choice, look: Look) -> Generator[Progress, None, Look]:
    """Given a list, a small model is loath to take none of it. So a narrow winner is put to it alone.

    What won in a part of the picture is a thing, and is looked for there.
    """
    decision = guide.answer_from(host, look.log_odds).result
    if not isinstance(decision, Decision) or not 0 <= (best := max(look.log_odds)) < 3 * SURE_LOG_ODDS:
        return look
    shown = material.showing(look.part) if look.part else material
    question = f"{material.question}\nIs the answer {decision.choice}?"
    asked = YesNo().log_odds(host, shown.asking(question=question))
    (alone,) = yield from (presence(host, shown, decision.choice) if look.part else asked)
    return look if alone + best >= 0 else Look([each + alone for each in look.log_odds], is_closer=look.is_closer)


def weigh(
    host: Generation, toolkit: Toolkit, material: Material, guide: DecisionGuide, *, is_about_presence: bool
) -> Generator[Progress, None, Look]:
    """From a glance, or where that is near the line, from a closer look."""
    thing = subject_of(toolkit, material.question) if is_about_presence and toolkit.is_small else ""

    def ask(shown: Material) -> LogOdds:
        log_odds = yield from guide.log_odds(host, shown.messages)
        # A small model's answer moves with the wording, so the same is asked in two more.
        return [fmean([*log_odds, *2 * (yield from presence(host, shown, thing))])] if thing else log_odds

    glance = yield from ask(material)
    picture = glanced_picture(host, material)
    if not picture or host.decision_prompts:
        return Look(glance)
    if isinstance(guide, Choice):
        second, best = sorted(glance)[-2:]
        is_open = best < 2 * SURE_LOG_ODDS or best - second < SURE_LOG_ODDS
    else:
        is_open = (
            isinstance(guide, YesNo)
            and (-2 * SURE_LOG_ODDS if is_about_presence else -SURE_LOG_ODDS) < glance[0] < SURE_LOG_ODDS
        )
    if not is_open:
        return Look(glance)
    if is_about_presence or isinstance(guide, Choice):
        return (yield from look_closer(picture, material, glance, ask))
    closer = yield from ask(material.showing(picture.with_detail("medium")))
    return Look([fmean([*glance, *closer])], is_closer=True)
