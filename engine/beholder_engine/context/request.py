"""One question being answered on a context, and what it cost."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from beholder_engine.context.decode import Decoding, Primitives
from beholder_engine.context.events import Answer, FinishReason, Progress
from beholder_engine.context.guiding import Events, Steering
from beholder_engine.context.messages import Message
from beholder_engine.context.options import Options
from beholder_engine.context.parts import Floats
from beholder_engine.context.prompt import Prompt
from beholder_engine.context.reuse import shared_length
from beholder_engine.context.thinker import Thinker
from beholder_engine.context.transcript import Transcript


class Request:
    def __init__(
        self, transcript: Transcript, primitives: Primitives, options: Options, cancelled: Callable[[], bool]
    ) -> None:
        self._transcript, self._primitives, self._options, self._cancelled = transcript, primitives, options, cancelled
        self._started = time.perf_counter()
        self.vocabulary = transcript.shared.vocabulary
        self.answers_bring_a_space = transcript.shared.prompter.template.answers_bring_a_space
        self._prompt_tokens = self._reused = self._encoded = self._dropped = 0
        self._thought: Thinker | None = None

    def write(self, messages: Sequence[Message], steering: Steering | None) -> Events:
        options = self._options
        return self._write(self._transcript.prompt(messages, options.detail, thinking=options.thinking), steering)

    def weigh(self, conversations: Sequence[Sequence[Message]], found: list[Floats]) -> Iterator[Progress | Answer]:
        first, *others = (self._transcript.prompt(each, self._options.detail) for each in conversations)
        partings = {shared_length(first.keys, each.keys) for each in others}
        return self._weigh([replace(each, landmarks=each.landmarks | partings) for each in (first, *others)], found)

    def _write(self, prompt: Prompt, steering: Steering | None) -> Events:
        prompter = self._transcript.shared.prompter
        decoding = Decoding(self.vocabulary, self._options, prompter.template.never_written, steering)
        try:
            yield from self._prefill(prompt)
            if self._options.thinking and (marks := prompter.template.thinking):
                self._thought = Thinker(self.vocabulary, self._options, prompter.template.never_written, marks)
                yield from self._thought.run(self._primitives, prompter.limit - len(prompt.keys), self._cancelled)
            room = prompter.limit - len(prompt.keys) - (self._thought.count if self._thought else 0)
            yield from decoding.run(self._primitives, room, self._cancelled)
        finally:
            self._transcript.remember(decoding.stream.text, decoding.tokens)
            self._transcript.save()
        yield self._answer(decoding.finish_reason, decoding)

    def _weigh(self, prompts: list[Prompt], found: list[Floats]) -> Iterator[Progress | Answer]:
        try:
            for prompt in prompts:
                yield from self._prefill(prompt)
                if self._cancelled():
                    break
                found.append(self._primitives.logits())
            answer = self._answer("stop" if len(found) == len(prompts) else "cancelled", None)
        finally:
            self._transcript.save()
        yield answer

    def _prefill(self, prompt: Prompt) -> Iterator[Progress]:
        if self._cancelled():
            return
        tape = self._transcript.tape
        tape.load(prompt)
        tape.step_back_for_logits()
        self._prompt_tokens += len(prompt.keys)
        self._reused += tape.state.length
        self._dropped = prompt.dropped_turns
        before = tape.tiles_encoded
        yield from tape.fill(logits=True, cancelled=self._cancelled)
        self._encoded += tape.tiles_encoded - before

    def _answer(self, reason: FinishReason, decoding: Decoding | None) -> Answer:
        thought = self._thought
        first_at = (thought and thought.decoding.first_at) or (decoding and decoding.first_at)
        return Answer(
            text=decoding.stream.text if decoding else "",
            finish_reason=reason,
            prompt_tokens=self._prompt_tokens,
            reused_tokens=self._reused,
            completion_tokens=len(decoding.tokens) if decoding else 0,
            tiles_encoded=self._encoded,
            dropped_turns=self._dropped,
            first_token_s=(first_at or time.perf_counter()) - self._started,
            tokens_per_s=decoding.tokens_per_s if decoding else 0.0,
            thought=thought.decoding.stream.text if thought else "",
            thought_tokens=thought.count if thought else 0,
        )
