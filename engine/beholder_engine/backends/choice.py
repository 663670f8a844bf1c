"""Which backend runs a model."""

from beholder_engine.backends.backend import Backend
from beholder_engine.errors import InputError

BACKENDS = {"onnx": "ONNX Runtime"}


def choose_backend(wanted: str) -> str:
    if wanted != "auto" and wanted not in BACKENDS:
        raise InputError(f"There is no backend called {wanted!r}. Choose auto, {' or '.join(BACKENDS)}.")
    return "onnx"


def backend_named(name: str) -> Backend:
    from beholder_engine.backends.onnx.backend import OnnxBackend

    return OnnxBackend()
