"""A tape together with the conversation that it follows."""

from collections.abc import Sequence
from dataclasses import dataclass

from beholder_engine.context.messages import Message
from beholder_engine.context.options import Detail
from beholder_engine.context.prompt import Prompt, Prompter
from beholder_engine.context.tape import Machinery, Tape
from beholder_engine.context.template import Manner
from beholder_engine.context.vocabulary import Vocabulary

_MOST_SPELLINGS = 500


@dataclass(frozen=True)
class Shared:
    """What all of a model's contexts have in common."""

    vocabulary: Vocabulary
    prompter: Prompter
    machinery: Machinery


class Transcript:
    def __init__(self, shared: Shared, conversation: str | None) -> None:
        self.shared, self._conversation = shared, conversation
        self.tape = Tape(shared.machinery)
        self._spellings = shared.machinery.saved.spellings(conversation) if conversation is not None else {}

    def prompt(
        self, messages: Sequence[Message], detail: Detail, *, thinking: bool = False, draft: bool = False
    ) -> Prompt:
        return self.shared.prompter.prompt(messages, Manner(detail, self._spellings, thinking), draft=draft)

    def remember(self, text: str, tokens: list[int]) -> None:
        """An answer's text may tokenise otherwise than it was written. Later prompts use the tokens as written."""
        if not text or text in self._spellings:
            return
        # The last few tokens may be half a character or a stop string, which the text leaves out.
        candidates = (tokens[:end] for end in range(len(tokens), max(0, len(tokens) - 16), -1))
        if spelling := next((each for each in candidates if self.shared.vocabulary.decode(each).strip() == text), None):
            self._spellings = dict([*self._spellings.items(), (text, spelling)][-_MOST_SPELLINGS:])
            if self._conversation is not None:
                self.shared.machinery.saved.save_spellings(self._conversation, self._spellings)

    def save(self) -> None:
        if self._conversation is not None:
            self.tape.save(self._conversation)

    def copy(self) -> "Transcript":
        twin = Transcript(self.shared, None)
        twin.tape, twin._spellings = self.tape.copy(), self._spellings
        return twin
