"""Yes or no, one of several, or a level: read from the logits, with nothing generated."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from beholder_engine.context.events import Answer, Decision, Progress
from beholder_engine.context.guiding import Guide, Means, reworded
from beholder_engine.context.messages import Message
from beholder_engine.context.parts import Floats
from beholder_engine.errors import InputError

MOST_OPTIONS = 200
MOST_LEVELS = 20


class _Deciding(Guide):
    """Each question is put after the same picture and the same words, so only its own last tokens are computed."""

    @abstractmethod
    def _questions(self, asked: str, pictured: bool) -> list[str]: ...

    @abstractmethod
    def _decide(self, margins: list[float]) -> Decision:
        """From logit(Yes) minus logit(No) for each question."""

    def _answer(self, means: Means, messages: Sequence[Message]) -> Iterator[Progress | Answer]:
        questions = self._questions(messages[-1].text.strip(), any(message.media for message in messages))
        space = " " if means.answers_bring_a_space else ""
        yes, no = (means.vocabulary.encode(space + word)[0] for word in ("Yes", "No"))
        found: list[Floats] = []
        events = means.weigh([reworded(messages, question) for question in questions], found)

        def decided(answer: Answer) -> Answer:
            if answer.finish_reason == "cancelled":
                return answer
            decision = self._decide([float(logits[yes] - logits[no]) for logits in found])
            return replace(answer, text="None of these" if decision.none_fit else decision.choice, result=decision)

        return (decided(event) if isinstance(event, Answer) else event for event in events)


class YesNo(_Deciding):
    def _questions(self, asked: str, pictured: bool) -> list[str]:
        if not asked:
            raise InputError("Type the question that is to be answered with yes or no.")
        return [f"{asked}\nAnswer Yes or No."]

    def _decide(self, margins: list[float]) -> Decision:
        return replace(_softmax(["yes", "no"], [margins[0], 0.0]), none_fit=False)


class Choice(_Deciding):
    """`options` are names, or map names to descriptions."""

    def __init__(self, options: Sequence[str] | Mapping[str, str]) -> None:
        self._names = _checked(options, "options", MOST_OPTIONS)
        notes = options.values() if isinstance(options, Mapping) else [""] * len(options)
        self._texts = [f"{name} ({note})" if note else name for name, note in zip(self._names, notes, strict=True)]

    def _questions(self, asked: str, pictured: bool) -> list[str]:
        return [_proposal(asked, text, pictured) for text in self._texts]

    def _decide(self, margins: list[float]) -> Decision:
        return _softmax(self._names, margins)


class Score(_Deciding):
    """`levels` run from lowest to highest. Words ("blurry", "sharp") work far better than bare numbers."""

    def __init__(self, levels: Sequence[str]) -> None:
        self._levels = _checked(levels, "levels", MOST_LEVELS)

    def _questions(self, asked: str, pictured: bool) -> list[str]:
        return [_proposal(asked, level, pictured) for level in self._levels]

    def _decide(self, margins: list[float]) -> Decision:
        decision = _softmax(self._levels, margins)
        return replace(decision, score=sum(level * p for level, p in enumerate(decision.probabilities.values())))


def _proposal(asked: str, option: str, pictured: bool) -> str:
    return f"{asked}\nIs the answer {option}? Answer Yes or No.".lstrip()


def _softmax(names: Sequence[str], margins: Sequence[float]) -> Decision:
    weights = np.exp(np.array(margins) - max(margins))
    probabilities = dict(zip(names, (weights / weights.sum()).tolist(), strict=True))
    choice = names[int(weights.argmax())]
    return Decision(
        choice=choice, confidence=probabilities[choice], probabilities=probabilities, none_fit=max(margins) < 0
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
