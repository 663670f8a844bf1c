"""Has a chat model read again the lines that OCR doubts, such as handwriting, or that it could not read at all."""

from __future__ import annotations

import threading
from collections.abc import Generator
from dataclasses import replace
from typing import TYPE_CHECKING

from rapidfuzz import fuzz

from beholder_engine.base.errors import Cancelled
from beholder_engine.document.layout.marks import MIN_CONFIDENCE
from beholder_engine.document.text.geometry import clip, overlap
from beholder_engine.document.text.layout import arrange
from beholder_engine.document.text.line import Line, Word
from beholder_engine.document.text.page import PageText
from beholder_engine.media.items import Box, Picture
from beholder_engine.types.events import ENCODE_IMAGE, Answer, Progress
from beholder_engine.types.messages import Message
from beholder_engine.types.options import Options

if TYPE_CHECKING:
    from beholder_engine.llm.model import LanguageModel

_PROMPT = "Transcribe this line exactly as it is written, in its own script. Give only its words."
_OPTIONS = Options(max_tokens=100)
_MAX_LINES = 80
_MIN_LIKENESS = 50  # of 100, to what OCR read. A model that cannot read a line makes one up.
_MAX_LETTERS_PER_SQUARE = 4  # of the line's height


def is_doubted(line: Line) -> bool:
    return line.confidence < MIN_CONFIDENCE and len(line.text) > 3


def doubtful_boxes(text: PageText) -> list[Box]:
    doubted = (line.box for line in text.lines if is_doubted(line))
    return [*doubted, *text.unreadable][:_MAX_LINES]


def read_again(
    model: LanguageModel, picture: Picture, text: PageText, cancel: threading.Event
) -> Generator[Progress, None, PageText]:
    """What the model reads stays marked as less sure."""
    boxes = doubtful_boxes(text)
    lines, unreadable = list(text.lines), list(text.unreadable)
    for done, box in enumerate(boxes):
        width, height = box[2] - box[0], max(1, box[3] - box[1])
        crop = picture.crop(clip((box[0] - 8, box[1] - height // 4, box[2] + 8, box[3] + height // 4), picture.size))
        answer = None
        for event in model.context(store=False).generate([Message("user", crop, _PROMPT)], _OPTIONS, cancel=cancel):
            answer = event
            yield Progress(ENCODE_IMAGE, done, len(boxes))
        assert isinstance(answer, Answer)
        if answer.finish_reason == "cancelled":
            raise Cancelled
        words = answer.text.strip().strip('"“”').split()
        read = " ".join(words)
        old = [line for line in lines if line.box == box or (box in unreadable and overlap(line.box, box))]
        is_alike = box in unreadable or fuzz.ratio(read, " ".join(each.text for each in old)) >= _MIN_LIKENESS
        if (
            answer.finish_reason == "stop"
            and 0 < len(read) <= _MAX_LETTERS_PER_SQUARE * width / height + 2
            and is_alike
        ):
            line = Line(read, box, spread(words, box), MIN_CONFIDENCE / 2, old[0].height if old else height, text.angle)
            lines = [*(each for each in lines if each not in old), line]
            unreadable = [each for each in unreadable if each != box]
    return arrange(replace(text, lines=tuple(lines), unreadable=tuple(unreadable)))


def spread(words: list[str], box: Box) -> tuple[Word, ...]:
    """Each gets a share of the box by its letters."""
    step = (box[2] - box[0]) / max(1, len(" ".join(words)))
    starts = (sum(len(each) + 1 for each in words[:at]) for at in range(len(words)))
    return tuple(
        Word(word, (box[0] + round(step * start), box[1], box[0] + round(step * (start + len(word))), box[3]))
        for word, start in zip(words, starts, strict=True)
    )
