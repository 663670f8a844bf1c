"""Looks at a picture again, part by part, where a glance does not settle a question."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from statistics import fmean

from beholder_engine.llm.generation import Generation
from beholder_engine.llm.guides.decisions import LogOdds, YesNo, any_log_odds
from beholder_engine.media.items import Picture
from beholder_engine.tasks.steps.material import Material
from beholder_engine.tasks.steps.toolkit import Toolkit
from beholder_engine.types.events import ENCODE_IMAGE, Progress, Source
from beholder_engine.types.messages import Message

SURE_LOG_ODDS = 0.7  # from a glance
_PLAIN_LOG_ODDS = 2.0
_MIN_EDGE = 400  # a smaller picture has no more to show
_LARGE_EDGE = 2000
_PART_SIDES = {2: 0.6, 3: 0.4}  # by the parts across. They overlap, so that a thing on a seam is whole in one.
_GLANCE_SHARES = {2: 1 / 3, 3: 0.1}  # a glance at a large picture says little against a small thing
_BEST_OF_MANY = 0.4  # in log odds, what the best of several looks gains by chance


@dataclass(frozen=True)
class Look:
    """The log odds of each question, and the part of the picture that showed more than the whole, if one did."""

    log_odds: list[float]
    part: Picture | None = None
    is_closer: bool = False
    digest: str = ""  # of the whole picture

    @property
    def sources(self) -> tuple[Source, ...]:
        part = self.part
        return (
            (
                Source(
                    file=part.file or part.name,
                    page=part.page,
                    box=part.region,
                    text="",
                    digest=self.digest,
                    is_mark=True,
                ),
            )
            if part
            else ()
        )


def glanced_picture(host: Generation, material: Material) -> Picture | None:
    """The one latest picture, if its detail was left to Beholder and it has more to show."""
    picture = material.latest[0] if len(material.latest) == 1 else None
    is_open = isinstance(picture, Picture) and (picture.detail or host.options.detail) == "auto"
    return picture if isinstance(picture, Picture) and is_open and max(picture.size) >= _MIN_EDGE else None


def look_closer(
    picture: Picture, material: Material, glance: list[float], ask: Callable[[Material], LogOdds]
) -> Generator[Progress, None, Look]:
    """For questions that one part can answer with yes."""
    across = 3 if max(picture.size) >= _LARGE_EDGE else 2
    width, height = (round(edge * _PART_SIDES[across]) or 1 for edge in picture.size)
    steps = [n / (across - 1) for n in range(across)]
    corners = [
        (round(x * (picture.size[0] - width)), round(y * (picture.size[1] - height))) for y in steps for x in steps
    ]
    parts = [picture.crop((x, y, x + width, y + height)).with_detail("low") for x, y in corners]
    found = []
    for done, part in enumerate(parts):
        asking = ask(material.showing(part))
        try:
            while True:
                yield Progress(ENCODE_IMAGE, done, len(parts))
                next(asking)
        except StopIteration as end:
            found.append(end.value)
    best = [max(each) - _BEST_OF_MANY for each in zip(*found, strict=True)]
    log_odds = [other + _GLANCE_SHARES[across] * (one - other) for one, other in zip(glance, best, strict=True)]
    winner = log_odds.index(max(log_odds))
    part = max(zip(parts, found, strict=True), key=lambda each: each[1][winner])[0]
    return Look(
        log_odds, part if best[winner] > max(0, glance[winner]) else None, is_closer=True, digest=picture.digest
    )


def presence(host: Generation, material: Material, thing: str, *, is_assumed: bool = False) -> LogOdds:
    """The log odds that the picture shows it. Earlier turns are left out, since a model stands by what it has said.

    A model that leans to yes still counts none, so it is asked both ways. Where the user assumes that it is there, a
    count does not overrule a plain yes.
    """
    system = [each for each in material.messages if each.role == "system"]
    pictures = next(each.media for each in reversed(material.messages) if each.media)

    def asking(question: str) -> list[Message]:
        return [*system, Message("user", *pictures, question)]

    seen = yield from YesNo().log_odds(host, asking(f"Does this image contain a {thing}?"))
    counted = yield from any_log_odds(
        host, asking(f"How many {thing.removesuffix('s')}s are there?\nAnswer with a number.")
    )
    both = fmean([*seen, *counted])
    return [max(both, SURE_LOG_ODDS) if is_assumed and seen[0] > _PLAIN_LOG_ODDS else both]


def subject_of(toolkit: Toolkit, question: str) -> str:
    """The thing that a question is about, in its own words, or nothing."""
    words = [word.strip('?!.,;:"“”¿¡').removesuffix("'s") for word in question.lower().split()[-30:]]
    runs = (" ".join(words[at : at + length]) for at in range(len(words)) for length in (1, 2, 3))
    # After an article, the model's own sense of grammar keeps it from naming an adjective or a verb.
    candidates = (f"the {run}" for run in ("picture", *runs) if run.strip())
    subject = toolkit.interpreter.choose("subject", question, candidates).removeprefix("the ")
    return "" if subject == "picture" else subject
