"""What a model can do."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    """`Architecture.capabilities` derives these from a model's own files."""

    pictures: bool
    video: bool
    guided: bool
    context_length: int
    thinking: bool = False
    embeddings: bool = False  # it gives vectors, and writes nothing
