"""Turns a trained segmenter into the files of its bundle."""

import copy
import logging
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace

import torch
from safetensors.torch import save

from crackfleet.bundles import WEIGHTS
from crackfleet.host import environment
from crackfleet.vision.runtimes import QUANTISED


def export(network: torch.nn.Module, samples: Sequence[torch.Tensor]) -> dict[str, bytes]:
    """Returns the network's weights and an 8-bit ONNX model, by file name.

    `samples` are batches of typical input, from which the 8-bit ranges are taken.
    """
    network = copy.deepcopy(network).cpu().eval()
    weights = save({name: value.contiguous() for name, value in network.state_dict().items()})
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        plain, quantised = Path(folder, "plain.onnx"), Path(folder, QUANTISED)
        torch.onnx.export(
            network,
            (samples[0],),
            plain,
            dynamo=False,  # the newer exporter needs one more package
            input_names=["blocks"],
            dynamic_axes={"blocks": {0: "count", 1: "rows", 2: "columns"}},
        )
        _quantise(plain, quantised, samples)
        return {WEIGHTS: weights, QUANTISED: quantised.read_bytes()}


def _quantise(plain: Path, quantised: Path, samples: Sequence[torch.Tensor]) -> None:
    with environment(ORT_DISABLE_TELEMETRY="1"):  # read once, on import
        from onnxruntime import quantization

    feeds = ({"blocks": sample.numpy()} for sample in samples)
    logging.disable(logging.WARNING)  # it advises a pre-processing step that changes nothing here
    try:
        quantization.quantize_static(
            plain,
            quantised,
            SimpleNamespace(get_next=lambda: next(feeds, None)),
            op_types_to_quantize=["Conv", "Relu", "Add", "Resize"],
            per_channel=True,
            reduce_range=True,  # 7-bit weights: 8 bits overflow on CPUs without VNNI
            activation_type=quantization.QuantType.QUInt8,
            extra_options={"CalibMovingAverage": True},
        )
    finally:
        logging.disable(logging.NOTSET)
