"""Names for things, by their content."""

import hashlib


def digest_of(*facts: str | int | tuple[int, ...] | list[str] | None) -> str:
    """Stored files are named by this, so its result must never change."""
    return hashlib.sha256(repr(facts).encode()).hexdigest()
