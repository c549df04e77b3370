"""Prints the megapixels a second of YOLO11n-seg's bare network on ONNX Runtime, as JSON.

Ultralytics is under the AGPL, so this runs in an environment of its own: `make bench`.
"""

import json
import multiprocessing
import os
import tempfile
import time
from pathlib import Path

SIDES_PX = (640, 1024)
SECONDS = 6.0


def export(folder: Path, side_px: int) -> Path:
    """The weights are untrained, which times the same."""
    import torch
    from ultralytics.nn.tasks import SegmentationModel

    model = SegmentationModel("yolo11n-seg.yaml", nc=1, verbose=False).eval().fuse(verbose=False)
    model.model[-1].export, model.model[-1].format = True, "onnx"
    file = folder / f"{side_px}.onnx"
    torch.onnx.export(model, (torch.zeros(1, 3, side_px, side_px),), file, dynamo=False)
    return file


def rate(file: Path, side_px: int, threads: int) -> float:
    import numpy as np
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(str(file), options, ["CPUExecutionProvider"])
    pixels = np.random.default_rng(0).random((1, 3, side_px, side_px), np.float32)
    feed = {session.get_inputs()[0].name: pixels}
    for _ in range(3):
        session.run(None, feed)
    started, count = time.perf_counter(), 0
    while time.perf_counter() - started < SECONDS:
        session.run(None, feed)
        count += 1
    return count * side_px**2 / 1e6 / (time.perf_counter() - started)


def main() -> None:
    cores, rates = len(os.sched_getaffinity(0)), {}
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(ORT_DISABLE_TELEMETRY="1", YOLO_OFFLINE="true", YOLO_CONFIG_DIR=folder)
        for side_px in SIDES_PX:
            file = export(Path(folder), side_px)
            for processes in sorted({1, cores}):
                with multiprocessing.get_context("spawn").Pool(processes) as pool:
                    each = pool.starmap(rate, [(file, side_px, cores // processes)] * processes)
                rates[f"{side_px} px, {processes} process(es)"] = sum(each)
    print(json.dumps(rates))


if __name__ == "__main__":
    main()
