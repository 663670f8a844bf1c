"""What a model can do."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    pictures: bool
    video: bool
    guided: bool
    context_length: int
    thinking: bool = False
