"""Prefill, the decode loop, sampling and scoring. Nothing here knows a backend or a family by name."""

__all__: list[str] = []
