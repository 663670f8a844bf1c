"""The tools that a request offers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import beholder_engine
from beholder_engine import Tool

if TYPE_CHECKING:
    from beholder_engine import Guide


@dataclass(frozen=True)
class ToolSpec:
    """Tools, and how the model is to use them. To force a call, require that tool alone."""

    tools: Sequence[Tool]
    required: bool = False
    parallel: bool = True

    def build(self, otherwise: Guide | None) -> Guide:
        return beholder_engine.Tools(self.tools, required=self.required, parallel=self.parallel, otherwise=otherwise)
