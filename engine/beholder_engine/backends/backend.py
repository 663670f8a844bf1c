"""What every backend provides."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

if TYPE_CHECKING:
    from beholder_engine.context.parts import Decoder, Encoder
    from beholder_engine.families.architecture import Architecture

Precision = Literal["int8", "fp32"]


@dataclass(frozen=True)
class Runtime:
    decoder: Decoder
    encoder: Encoder | None
    longest_context: int | None = None  # where the backend allows less than the model


class Backend(Protocol):
    name: str
    version: int  # raised when built files, or the numbers they give, change: builds and caches are then made anew

    def objection(self, architecture: Architecture) -> str:
        """Why this backend cannot run an architecture, if it cannot."""

    def build(self, architecture: Architecture, precision: Precision, folder: Path) -> None: ...

    def load(self, architecture: Architecture, folder: Path, threads: int) -> Runtime: ...
