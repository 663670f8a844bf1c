"""Holds the loaded models. Used on the engine's thread only, except for `embedder`."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from beholder_engine import InstallProgress, Library, LoadOptions

if TYPE_CHECKING:
    from beholder_engine import Embedder, Model


class ModelHost:
    """One chat model at a time, and the helper models beside it."""

    def __init__(self) -> None:
        self.model: Model | None = None
        self._loaded_as: tuple[Library, str, LoadOptions] | None = None
        self._helpers: dict[str, Model] = {}
        self._embedder: Embedder | None = None
        self._embedder_lock = threading.Lock()

    def get(
        self,
        library: Library,
        model_id: str,
        options: LoadOptions,
        *,
        progress: Callable[[InstallProgress], None] | None = None,
        cancel: threading.Event | None = None,
    ) -> Model:
        if self.model is None or self._loaded_as != (library, model_id, options):
            self.model = None  # first, since two large models may not fit in memory together
            self.model = library.load(model_id, options, progress=progress, cancel=cancel)
            self._loaded_as = (library, model_id, options)
        return self.model

    def helper(self, library: Library, model_id: str, options: LoadOptions) -> Model | None:
        """None if it is not installed."""
        if not library.find(model_id).installed:
            return None
        if model_id not in self._helpers:
            self._helpers[model_id] = library.load(model_id, options)
        return self._helpers[model_id]

    def embedder(self, library: Library, options: LoadOptions) -> Embedder:
        """For any thread, so that a search does not wait for an answer."""
        with self._embedder_lock:
            self._embedder = self._embedder or library.load_embedder(None, options)
            return self._embedder

    def unload(self, model_id: str | None = None) -> None:
        """One model, or all of them."""
        if self.model and model_id in (None, self.model.id):
            self.model = None
        self._helpers = {key: helper for key, helper in self._helpers.items() if model_id not in (None, key)}
        with self._embedder_lock:
            if self._embedder and model_id in (None, self._embedder.id):
                self._embedder = None
