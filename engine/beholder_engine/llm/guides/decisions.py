"""Yes or no, one of several, or a level: read from the logits, with nothing generated."""

from abc import abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from statistics import fmean
from string import ascii_uppercase, digits

import numpy as np

from beholder_engine.base.errors import Cancelled, InputError
from beholder_engine.llm.cache.prefix import common_prefix_length
from beholder_engine.llm.guide import Guide, GuideHost, with_instruction
from beholder_engine.llm.prompt.roles import DEFAULT_SYSTEM
from beholder_engine.types.decision_prompts import DecisionPrompts, filled
from beholder_engine.types.events import Answer, Decision, Progress
from beholder_engine.types.messages import Message
from beholder_engine.types.protocols import Floats

MAX_OPTIONS = 200
MAX_LEVELS = 20


_UNSURE_LOG_ODDS = 0.4  # between the best two: 60% against 40%
_NONE = "None of these"
_LISTED = 20  # options in one question. Several questions are compared through the `_NONE` that each has.
_MAX_ROTATIONS = 4

LogOdds = Generator[Progress, None, list[float]]


class DecisionGuide(Guide):
    """Asks a question in several orders, since a model leans to some places in a list. They share their prefix."""

    @abstractmethod
    def _weigh(self, host: GuideHost, messages: Sequence[Message]) -> LogOdds: ...

    @abstractmethod
    def _options(self, prompts: DecisionPrompts) -> list[str]:
        """The proposed answers, for a model that was trained on decisions."""

    @abstractmethod
    def _decide(self, log_odds: list[float]) -> Decision: ...

    def log_odds(self, host: GuideHost, messages: Sequence[Message]) -> LogOdds:
        """Of yes against no, or of each option against none.

        A refusal is raised here, and `Cancelled` as the result is iterated.
        """
        if not (prompts := host.decision_prompts):
            return self._weigh(host, messages)
        prefix, question = _as_trained(messages, prompts)
        endings = [filled(prompts.option, question=question, option=each) for each in self._options(prompts)]
        ask = partial(host.logits_after_endings, prefix, endings)
        return _scored(host, ask, ("Yes", "No"), lambda logits: logits[:, 0] - logits[:, 1])

    def answer_from(self, host: GuideHost, log_odds: list[float]) -> Answer:
        decision = self._decide(log_odds)
        text = _NONE if decision.none_fit else "Not sure" if decision.unsure else decision.choice
        return replace(host.answer_with(text, "stop"), result=decision)

    def _answer(self, host: GuideHost, messages: Sequence[Message]) -> Iterator[Progress | Answer]:
        steps = self.log_odds(host, messages)

        def events() -> Iterator[Progress | Answer]:
            try:
                yield self.answer_from(host, (yield from steps))
            except Cancelled:
                yield host.answer_with("", "cancelled")

        return events()


class YesNo(DecisionGuide):
    """Yes or no, with its probability."""

    def log_odds(self, host: GuideHost, messages: Sequence[Message]) -> LogOdds:
        if not messages[-1].text.strip():
            raise InputError("Type the question that is to be answered with yes or no.")
        return super().log_odds(host, messages)

    def _weigh(self, host: GuideHost, messages: Sequence[Message]) -> LogOdds:
        ask = partial(
            host.next_token_logits, [with_instruction(messages, e, " ") for e in ("Yes or no?", "No or yes?")]
        )
        scale = host.calibration.yes_no_scale
        return _scored(host, ask, ("Yes", "No"), lambda logits: [scale * (logits[:, 0] - logits[:, 1]).mean()])

    def _options(self, prompts: DecisionPrompts) -> list[str]:
        return [prompts.yes, prompts.no]

    def _decide(self, log_odds: list[float]) -> Decision:
        return replace(_softmax(["yes", "no"], [*log_odds, 0.0][:2]), none_fit=False)


def any_log_odds(host: GuideHost, messages: Sequence[Message]) -> LogOdds:
    """Of a count of one to nine against a count of none, in answer to a question that asks for a number."""

    def against_none(logits: Floats) -> list[float]:
        return [np.logaddexp.reduce(logits[0, 1:]) - np.log(9) - logits[0, 0]]

    return _scored(host, partial(host.next_token_logits, [messages]), digits, against_none)


class Choice(DecisionGuide):
    """One of `options`, which are names, or map names to descriptions. The order that they come in has no effect."""

    def __init__(self, options: Sequence[str] | Mapping[str, str]) -> None:
        self._names = _checked(options, "options", MAX_OPTIONS)
        notes = options.values() if isinstance(options, Mapping) else [""] * len(options)
        self._texts = [f"{name} ({note})" if note else name for name, note in zip(self._names, notes, strict=True)]

    def _weigh(self, host: GuideHost, messages: Sequence[Message]) -> LogOdds:
        ordered = sorted(self._texts)
        count = -(-len(ordered) // _LISTED)
        lists: list[list[str | None]] = []
        for group in ([*ordered[at::count], None] for at in range(count)):
            turns = min(len(group), _MAX_ROTATIONS)
            lists += ([*group[start:], *group[:start]] for start in (n * len(group) // turns for n in range(turns)))

        def against_none(logits: Floats) -> list[float]:
            gaps = [
                {e: row[at] - row[listed.index(None)] for at, e in enumerate(listed)}
                for row, listed in zip(logits, lists, strict=True)
            ]
            return [
                fmean(gap[text] for gap in gaps if text in gap) - host.calibration.none_lean for text in self._texts
            ]

        return _lettered(host, messages, lists, against_none)

    def _options(self, prompts: DecisionPrompts) -> list[str]:
        return self._texts

    def _decide(self, log_odds: list[float]) -> Decision:
        return _softmax(self._names, log_odds)


class Score(DecisionGuide):
    """One of `levels`, from lowest to highest. Words ("blurry", "sharp") work far better than bare numbers."""

    def __init__(self, levels: Sequence[str]) -> None:
        self._levels = _checked(levels, "levels", MAX_LEVELS)

    def _weigh(self, host: GuideHost, messages: Sequence[Message]) -> LogOdds:
        count = len(self._levels)
        lists = [self._levels, self._levels[::-1]]
        return _lettered(host, messages, lists, lambda logits: (logits[0, :count] + logits[1, :count][::-1]) / 2)

    def _options(self, prompts: DecisionPrompts) -> list[str]:
        return self._levels

    def _decide(self, log_odds: list[float]) -> Decision:
        """It always has a place on its scale."""
        decision = _softmax(self._levels, log_odds)
        score = sum(level * p for level, p in enumerate(decision.probabilities.values()))
        return replace(decision, score=score, none_fit=False, unsure=False)


def _lettered(
    host: GuideHost,
    messages: Sequence[Message],
    lists: Sequence[Sequence[str | None]],
    combine: Callable[[Floats], Iterable[float]],
) -> LogOdds:
    letters = ascii_uppercase[: max(map(len, lists))]
    listings = ("".join(f"{letters[at]}. {text or _NONE}\n" for at, text in enumerate(each)) for each in lists)
    questions = [with_instruction(messages, f"Choices:\n{each}Answer with the letter.") for each in listings]
    return _scored(host, partial(host.next_token_logits, questions), letters, combine)


def _scored(
    host: GuideHost,
    ask: Callable[[list[int], list[Floats]], Iterator[Progress | Answer]],
    words: Sequence[str],
    combine: Callable[[Floats], Iterable[float]],
) -> LogOdds:
    """`combine` is given the logits of the words, with a row for each question."""
    spelt = [host.tokenizer.encode(" " * host.needs_leading_space + word) for word in words]
    shared = min(common_prefix_length(*pair) for pair in pairwise(spelt))  # a space may have a token of its own
    found: list[Floats] = []
    events = ask(spelt[0][:shared], found)

    def steps() -> LogOdds:
        for event in events:
            if isinstance(event, Progress):
                yield event
            elif event.finish_reason == "cancelled":
                raise Cancelled
        return [float(each) for each in combine(np.array(found)[:, [each[shared] for each in spelt]])]

    return steps()


def _as_trained(messages: Sequence[Message], prompts: DecisionPrompts) -> tuple[list[Message], str]:
    """The shared prefix, and the question: the last paragraph. Any text before it, such as print, is the state."""
    *earlier, last = with_instruction(messages, "") if messages[-1].role == "tool" else messages
    earlier = [each for each in earlier if each != DEFAULT_SYSTEM]
    text = "\n\n".join(part for part in last.parts if isinstance(part, str))
    state, _, question = text.strip().rpartition("\n\n")
    state = filled(prompts.state, state=state.strip())
    return [Message("system", prompts.system), *earlier, Message("user", *last.media, state)], question.strip()


def _softmax(names: Sequence[str], log_odds: Sequence[float]) -> Decision:
    weights = np.exp(np.array(log_odds) - max(log_odds))
    probabilities = dict(zip(names, (weights / weights.sum()).tolist(), strict=True))
    choice = names[int(weights.argmax())]
    second, best = sorted(map(float, log_odds))[-2:]
    return Decision(
        choice=choice,
        confidence=probabilities[choice],
        probabilities=probabilities,
        none_fit=best < 0,
        unsure=best - second < _UNSURE_LOG_ODDS,
    )


def _checked(given: Sequence[str] | Mapping[str, str], noun: str, most: int) -> list[str]:
    names = [given] if isinstance(given, str) else [name.strip() for name in given]
    if not 2 <= len(names) <= most:
        raise InputError(f"Give between 2 and {most} {noun}, not {len(names)}.")
    if not all(names):
        raise InputError(f"One of the {noun} is empty.")
    if repeated := [name for index, name in enumerate(names) if name in names[:index]]:
        raise InputError(f"{repeated[0]!r} is among the {noun} twice.")
    return names
