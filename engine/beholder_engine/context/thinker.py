"""The thought before an answer. No guide, stop string or answer budget applies to it, and it is always closed."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from beholder_engine.context.decode import Decoding, Primitives
from beholder_engine.context.events import Thought
from beholder_engine.context.options import Options
from beholder_engine.context.parts import Thinking
from beholder_engine.context.vocabulary import Vocabulary


class Thinker:
    def __init__(self, vocabulary: Vocabulary, options: Options, banned: frozenset[int], marks: Thinking) -> None:
        closer = vocabulary.specials[marks.closer]
        self._closing, self._answer_tokens = [closer, *vocabulary.encode(marks.after_closer)], options.max_tokens
        free = replace(options, max_tokens=options.max_thought_tokens, stop=(), stop_tokens=(closer,), logprobs=None)
        self.decoding = Decoding(vocabulary, free, banned - {closer}, None)
        self.count = 0  # of positions taken

    def run(self, context: Primitives, room: int, cancelled: Callable[[], bool]) -> Iterator[Thought]:
        """The answer is left its `max_tokens`, or half of the `room` if that is less."""
        room -= min(self._answer_tokens, room // 2) + len(self._closing)
        for piece in self.decoding.run(context, max(1, room), cancelled):
            yield Thought(piece.text)
        self.count = len(self.decoding.tokens)
        if not cancelled():
            for token in self._closing:
                context.accept(token)
            self.count += len(self._closing)
