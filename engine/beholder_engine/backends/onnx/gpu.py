"""Finds a GPU provider, if one is installed."""

import importlib
from functools import cache
from importlib.util import find_spec
from typing import Any

from beholder_engine.errors import InputError
from beholder_engine.onnx_runtime import ort

_CUDA = "CUDAExecutionProvider"


def require_gpu() -> None:
    if not _has_cuda() and not _web_gpu():
        raise InputError(
            "No GPU can be used here. It needs the onnxruntime-ep-webgpu package, or the CUDA build of onnxruntime."
        )


def use_gpu(options: ort.SessionOptions) -> None:
    require_gpu()
    if _has_cuda():
        options.add_provider(_CUDA, {})
    else:
        options.add_provider_for_devices(_web_gpu(), {})


def _has_cuda() -> bool:
    return _CUDA in ort.get_available_providers()


@cache
def _web_gpu() -> list[Any]:
    if not find_spec("onnxruntime_ep_webgpu"):
        return []
    plugin = importlib.import_module("onnxruntime_ep_webgpu")
    ort.register_execution_provider_library("webgpu", plugin.get_library_path())
    return [device for device in ort.get_ep_devices() if device.ep_name == plugin.get_ep_name()][:1]
