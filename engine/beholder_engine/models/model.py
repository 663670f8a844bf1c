"""A loaded model."""

from collections.abc import Sequence
from dataclasses import dataclass

from beholder_engine.context.context import Context
from beholder_engine.context.memory_cache import MemoryCache
from beholder_engine.context.options import Detail, check_detail
from beholder_engine.context.transcript import Shared, Transcript
from beholder_engine.errors import InputError
from beholder_engine.media.items import Media


@dataclass(frozen=True)
class View:
    """What a model is given of a picture or a clip."""

    size: tuple[int, int]
    tiles: int
    tokens: int


@dataclass
class _Status:
    backend: str
    note: str = ""


class Model:
    """Made by `Library.load`."""

    def __init__(self, model_id: str, backend: str, shared: Shared, warm_bytes: int) -> None:
        self.id, self._status = model_id, _Status(backend)
        self.capabilities = shared.prompter.capabilities
        self.vocabulary_size = shared.vocabulary.size
        self.end_token = shared.vocabulary.end_token
        self._shared = shared
        self._warm = MemoryCache[Context](warm_bytes, lambda context: context.nbytes)
        self._latest: str | None = None

    @property
    def backend(self) -> str:
        """What it runs on now: "onnx", "coreml" or "gpu"."""
        return self._status.backend

    @property
    def backend_note(self) -> str:
        """Why that is not the backend that was chosen, if it is not."""
        return self._status.note

    def context(self, conversation: str | None = None) -> Context:
        """A new context, or the one for a named conversation, which is kept warm and saved across restarts."""
        if conversation is None:
            return Context(Transcript(self._shared, None))
        context = self._warm.get(conversation) or Context(Transcript(self._shared, conversation))
        if (previous := self._warm.get(self._latest)) is not None:
            self._warm.put(self._latest, previous)  # it has grown since it was measured
        self._warm.put(conversation, context)
        self._latest = conversation
        return context

    def forget(self, conversation: str) -> None:
        """Drop a conversation's warm context. `Library.forget` removes what it saved."""
        self._warm.discard(conversation)

    def view(self, media: Media, detail: Detail = "auto") -> View:
        """Worked out from the size alone, so it is instant."""
        check_detail(detail)
        if not (processor := self._shared.prompter.processor):
            raise InputError(f"{self._shared.prompter.name} cannot see pictures.")
        layout = processor.layout(media, detail)
        return View(layout.size, len(layout.rows), sum(layout.rows))

    def is_stop_token(self, token: int) -> bool:
        return token in self._shared.vocabulary.stop_tokens

    def encode(self, text: str) -> list[int]:
        """Plain text as tokens: nothing in it becomes a special token."""
        return self._shared.vocabulary.encode(text)

    def decode(self, tokens: Sequence[int]) -> str:
        if not all(0 <= token < self.vocabulary_size for token in tokens):
            raise InputError(f"Token ids run from 0 to {self.vocabulary_size - 1}.")
        return self._shared.vocabulary.decode(tokens)
