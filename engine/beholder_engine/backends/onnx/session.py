"""Opens a graph, and refuses one that is not what the engine is about to feed."""

from collections.abc import Mapping
from pathlib import Path

from beholder_engine.backends.onnx.gpu import use_gpu
from beholder_engine.errors import ModelError
from beholder_engine.onnx_runtime import ort

FLOAT = "tensor(float)"
HALF = "tensor(float16)"
INT32 = "tensor(int32)"
INT64 = "tensor(int64)"
FLOAT_OR_HALF = f"{FLOAT} or {HALF}"
Signature = Mapping[str, tuple[str, list[int | None]]]  # name -> type and shape, with None where it varies


def open_session(
    path: Path, threads: int, inputs: Signature, outputs: Signature, *, gpu: bool = False
) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # its errors reach us as exceptions
    options.add_session_config_entry("session.force_spinning_stop", "1")  # spin within a call, sleep between calls
    if gpu:
        use_gpu(options)
    try:
        session = ort.InferenceSession(
            path, options, providers=None if gpu else ["CPUExecutionProvider"], enable_fallback=False
        )
    except Exception as error:  # the runtime's errors share no base class
        raise ModelError(f"The graph {path} cannot be loaded: {error}") from error
    for kind, expected, declared in (
        ("input", inputs, session.get_inputs()),
        ("output", outputs, session.get_outputs()),
    ):
        found = {each.name: (each.type, [n if isinstance(n, int) else None for n in each.shape]) for each in declared}
        for name in sorted(expected.keys() | found.keys()):
            types, shape = expected.get(name, ("", []))
            if found.get(name) not in [(each, shape) for each in types.split(" or ")]:
                raise ModelError(
                    f"The graph {path} has the wrong {kind} {name!r}: expected {expected.get(name, 'none')}, "
                    f"found {found.get(name, 'none')}. Install the model again."
                )
    return session
