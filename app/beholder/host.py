"""Holds the loaded model. Used on the engine's thread only."""

from __future__ import annotations

from typing import TYPE_CHECKING

from beholder_engine.models.library import Library
from beholder_engine.models.load_options import LoadOptions

if TYPE_CHECKING:
    from beholder_engine.models.model import Model


class ModelHost:
    def __init__(self) -> None:
        self.model: Model | None = None
        self._loaded_as: tuple[Library, str, LoadOptions] | None = None

    def get(self, library: Library, model_id: str, options: LoadOptions) -> Model:
        if self.model is None or self._loaded_as != (library, model_id, options):
            self.model = None  # first, since two large models may not fit in memory together
            self.model = library.load(model_id, options)
            self._loaded_as = (library, model_id, options)
        return self.model

    def unload(self, model_id: str | None = None) -> None:
        if self.model and model_id in (None, self.model.id):
            self.model = None
