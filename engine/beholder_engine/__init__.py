"""Talk about pictures with a vision-language model on this computer.

The names in `__all__` are the whole public interface; see docs/library.md. The modules that define them may move.
"""

import importlib
import os
from typing import TYPE_CHECKING

# Both libraries read these as they are imported.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

if TYPE_CHECKING:
    from beholder_engine._public import *  # noqa: F403

__all__ = [  # noqa: F405
    "Answer",
    "BeholderError",
    "Cancelled",
    "Capabilities",
    "Choice",
    "Clip",
    "Context",
    "Decision",
    "Guide",
    "InputError",
    "InstallProgress",
    "JsonSchema",
    "Library",
    "LoadOptions",
    "Message",
    "Model",
    "ModelError",
    "ModelInfo",
    "Options",
    "Pattern",
    "Picture",
    "Piece",
    "Progress",
    "Score",
    "Structured",
    "Thought",
    "TokenScore",
    "View",
    "YesNo",
    "picture_from_image",
    "read_media",
]


def __getattr__(name: str) -> object:
    """Names load on first use, so that a program can draw its window before the numerical libraries are in."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module("beholder_engine._public"), name)
