"""ONNX networks on CPUs, through OpenVINO."""

import functools
import sys
from typing import Any


@functools.lru_cache(maxsize=4)
def compiled(onnx: bytes, threads: int, shape: tuple[int, ...] | None = None) -> Any:
    """With a `shape`, it takes only input of that shape."""
    # Importing OpenVINO's model converter sends a usage event. It is optional, so block it.
    sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
    import openvino

    core = openvino.Core()
    options = {
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",  # for the layers that are not 8-bit
        "ENABLE_CPU_PINNING": False,  # or every worker would take the first core
        "SNIPPETS_MODE": "DISABLE",  # the same kernels, and so the same answer, with any `shape`
    }
    model = core.read_model(onnx)
    if shape:
        model.reshape(list(shape))
    return core.compile_model(model, "CPU", options)
