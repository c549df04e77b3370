"""`prepare`, and each trainer's samples a second and its wait for them, on one worker."""

import time
from collections.abc import Iterator
from pathlib import Path

import torch

from benchmarks.command import timed
from crackfleet.fusion.network import FusionNetwork
from crackfleet.fusion.settings import Fusion
from crackfleet.settings import SegmenterTraining
from crackfleet.storage import locate
from crackfleet.texture.settings import TextureTraining
from crackfleet.training.fusion.shards import read_manifest
from crackfleet.training.fusion.task import FusionTask
from crackfleet.training.labels import read_index
from crackfleet.training.loop import TrainingTask
from crackfleet.training.segmenter.task import SegmenterTask
from crackfleet.training.texture.data import load_examples, make_fold
from crackfleet.training.texture.task import TextureTask
from crackfleet.training.worker import Worker

CLIPS = 600


def _tasks(data: Path, shards: Path) -> Iterator[tuple[str, TrainingTask, Worker]]:
    rows, plain = read_index(data / "sdnet-deck/index.csv")[::20], Worker()
    mixed, own = Worker(mixed_on_cpu=True), SegmenterTraining(steps_per_epoch=150, overlays=100)
    yield "segmenter", SegmenterTask([rows], [], own, mixed), mixed
    fusion, folder = Fusion(), locate(shards)
    model = FusionNetwork(fusion.framing, fusion.architecture)
    yield "fusion", FusionTask(model, folder, read_manifest(folder), fusion.recipe, plain), plain
    images, texture = load_examples(rows, 100), TextureTraining()
    fold = make_fold(images, images[:2], texture)
    yield "texture", TextureTask(fold.train, fold.held_out, texture, None, plain), plain


def training(data: Path, scratch: Path) -> None:
    shards = scratch / "shards"
    print(f"prepare, {CLIPS} clips: {timed('prepare', '--generate', CLIPS, '--out', shards):.0f} s")
    torch.set_num_threads(1)
    for name, task, worker in _tasks(data, shards):
        started, busy_s, samples = time.perf_counter(), 0.0, 0
        for batch in task.batches([]):
            began = time.perf_counter()
            with worker.mixed_precision():
                loss = task.loss(task.model, batch)
            task.optimiser.zero_grad()
            loss.backward()
            task.optimiser.step()
            busy_s, samples = busy_s + time.perf_counter() - began, samples + len(batch[-1])
        whole_s = time.perf_counter() - started
        print(f"train {name}: {samples / whole_s:.0f} samples/s; waits {1 - busy_s / whole_s:.1%}")
