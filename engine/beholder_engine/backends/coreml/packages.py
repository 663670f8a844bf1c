"""Writes an architecture's .mlpackage files."""

import logging
import os
from collections.abc import Callable
from contextlib import redirect_stderr
from pathlib import Path
from typing import Any

# As it is imported, coremltools warns of every optional framework and native library that it does not find.
logging.getLogger("coremltools").setLevel(logging.ERROR)

import coremltools as ct  # noqa: E402
from coremltools.converters.mil import Builder as mb  # noqa: E402
from coremltools.converters.mil.mil import Function, Program, types  # noqa: E402

from beholder_engine.backends.coreml.layout import MOST_ROWS, state_shape  # noqa: E402
from beholder_engine.backends.coreml.lowering import DecoderInputs, Lowering, Var  # noqa: E402
from beholder_engine.families.architecture import DecoderNetwork, VisionNetwork  # noqa: E402


def write_vision(network: VisionNetwork, path: Path) -> None:
    _write(path, {"patches": (1, *network.patches)}, {}, "rows", lambda patches: network.build(Lowering(), patches))


def write_decoder(network: DecoderNetwork, path: Path) -> None:
    def build(rows: Var, **others: Var) -> Var:
        return network.build(Lowering(DecoderInputs(**others)), rows)

    # Every input has a range: a stateful model that mixes fixed and ranged inputs aborts as it loads.
    state, half = state_shape(network), network.attention.head_size // 2
    rows, wanted, length = (ct.RangeDim(1, most, default=1) for most in (MOST_ROWS, MOST_ROWS, state[3]))
    shapes: dict[str, Any] = {"rows": (1, rows, network.width), "cos": (1, 1, rows, half), "sin": (1, 1, rows, half)}
    shapes |= {"mask": (1, 1, rows, length), "wanted": (1, wanted)}
    _write(path, shapes, {"keys": state, "values": state}, "logits", build)


def _write(path: Path, shapes: dict[str, Any], states: dict[str, Any], output: str, build: Callable[..., Var]) -> None:
    inputs = {
        name: mb.placeholder(tuple(getattr(n, "symbol", n) for n in shape), types.fp16)
        for name, shape in shapes.items()
    }
    inputs |= {name: mb.state_tensor_placeholder(shape, types.fp16) for name, shape in states.items()}
    with Function(inputs, opset_version=ct.target.macOS15) as function:
        result = build(**function.inputs)
        result.set_name(output)
        function.set_outputs([result])
    program = Program()
    program.add_function("main", function)
    with Path(os.devnull).open("w") as nowhere, redirect_stderr(nowhere):  # its progress bars cannot be turned off
        ct.convert(
            program,
            inputs=[ct.TensorType(name, ct.Shape(shape), dtype=types.fp16) for name, shape in shapes.items()],
            minimum_deployment_target=ct.target.macOS15,
            compute_precision=ct.precision.FLOAT32,  # that is: leave the types as they are written
            package_dir=str(path),
            skip_model_load=True,
        )
