"""Defines how the second look learns."""

from collections.abc import Iterator, Sequence
from functools import partial

import cv2
import numpy as np
import torch
from torch import nn
from torch.nn import functional

from crackfleet.bundles import Bundle
from crackfleet.texture.look_network import LookNetwork
from crackfleet.texture.settings import TextureTraining
from crackfleet.training.loop import Batch, Metrics, generated, loaded, set_rate
from crackfleet.training.texture.data import chunks
from crackfleet.training.texture.drawn_lines import drawn_lines
from crackfleet.training.texture.lines import KindRow, RealLines, real_lines
from crackfleet.training.texture.staging import Stage, generated_surfaces
from crackfleet.training.texture.task import WARM_UP, load_body, to_onnx
from crackfleet.training.worker import Worker

SMOOTHING = 0.02  # some labels are wrong
VALIDATION_BATCHES = 16


class LookTask:
    """This task trains the second look on lines that it stages afresh for every step."""

    def __init__(
        self,
        rows: Sequence[KindRow],
        segmenter: Bundle,
        settings: TextureTraining,
        pretrained: bytes | None,
        worker: Worker,
    ) -> None:
        self._settings, self._worker = settings, worker
        cv2.setNumThreads(1)  # the views are too small to share
        rng = np.random.default_rng([settings.seed, worker.rank])
        self._stage = self._staged(rows, "train", segmenter, rng, settings.overlays)
        held_out = self._staged(rows, "val", segmenter, rng, settings.overlays // 10 + 1)
        self._held_out = [self.sample(rng, held_out) for _ in range(VALIDATION_BATCHES)]
        torch.manual_seed(settings.seed)
        network = LookNetwork()
        if pretrained:
            load_body(network.body, pretrained, settings)
            network.body.freeze_filters()
        self.model: nn.Module = network.to(memory_format=torch.channels_last)
        worker.place(self.model)
        self.optimiser: torch.optim.Optimizer = torch.optim.AdamW(
            network.parameters(), weight_decay=0.03, fused=True
        )

    def batches(self, history: list[Metrics]) -> Iterator[Batch]:
        settings, epoch = self._settings, len(history)
        rng = np.random.default_rng([settings.seed, self._worker.rank, epoch + 1])
        steps = settings.steps_per_epoch
        for step, batch in enumerate(generated(self.sample, rng, steps, settings.loaders)):
            progress = (epoch + (step + 0.5) / steps) / settings.epochs
            set_rate(self.optimiser, settings.learning_rate, progress, WARM_UP)
            yield batch

    def sample(self, rng: np.random.Generator, stage: Stage | None = None) -> Batch:
        """Returns views (n, 2, side, side, 3), and the lines' widths and classes (n,)."""
        examples = [(stage or self._stage).example(rng) for _ in range(self._settings.batch_size)]
        views, widths, classes = zip(*examples, strict=True)
        return (
            torch.from_numpy(np.stack(views)),
            torch.tensor(widths).float(),
            torch.tensor(classes),
        )

    def loss(self, model: nn.Module, batch: Batch) -> torch.Tensor:
        views, widths, classes = batch
        return functional.cross_entropy(model(views, widths), classes, label_smoothing=SMOOTHING)

    @torch.no_grad()
    def validate(self) -> Metrics:
        """Returns the share of right classes, over lines staged on the held-out photos."""
        counts = torch.zeros(2)
        for *inputs, classes in self._held_out:
            logits = self.model(*(part.to(self._worker.device) for part in inputs))
            counts += torch.tensor([(logits.argmax(1).cpu() == classes).sum(), len(classes)])
        right, count = self._worker.total(counts).tolist()
        return {"val_accuracy": right / count}

    def is_best(self, history: list[Metrics]) -> bool:
        return True

    def is_done(self, history: list[Metrics]) -> bool:
        return len(history) >= self._settings.epochs

    def onnx(self) -> bytes:
        views, widths, _ = self._held_out[0]
        return to_onnx(self.model, views=views[:1], widths=widths[:1])

    def _staged(
        self,
        rows: Sequence[KindRow],
        split: str,
        segmenter: Bundle,
        rng: np.random.Generator,
        overlays: int,
    ) -> Stage:
        """Returns a stage with this worker's share of a split's photos, and with drawn lines."""
        own = [row for row in rows if row[0].split == split][
            self._worker.rank :: self._worker.count
        ]
        loaders, real = self._settings.loaders, RealLines([], [], [])
        for found in loaded(partial(real_lines, segmenter), chunks(own), loaders):
            real.extend(found)
        draw = partial(drawn_lines, real.cracks())
        drawn = [line for lines in generated(draw, rng, overlays, loaders) for line in lines]
        surfaces = real.surfaces + generated_surfaces(rng, len(real.surfaces) // 5 + 4)
        return Stage(real.lines + drawn, surfaces, real.scenes)
