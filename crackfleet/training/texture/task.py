"""Defines how the texture network learns."""

import copy
import io
import warnings
from collections.abc import Iterator

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load
from torch import nn
from torch.nn import functional

from crackfleet.errors import UsageError
from crackfleet.texture.images import altered
from crackfleet.texture.mobilenet import MobileNet
from crackfleet.texture.network import TextureNetwork
from crackfleet.texture.settings import TextureTraining
from crackfleet.training.loop import Batch, Metrics, set_rate
from crackfleet.training.texture.data import Examples, chunks
from crackfleet.training.worker import Worker

WARM_UP = 0.1


class TextureTask:
    """This task trains the texture network. Held-out examples only give its learning curve."""

    def __init__(
        self,
        train: Examples,
        held_out: Examples,
        settings: TextureTraining,
        pretrained: bytes | None,
        worker: Worker,
    ) -> None:
        self._train, self._held_out = train, held_out[worker.rank :: worker.count]
        self._settings, self._worker = settings, worker
        torch.manual_seed(settings.seed)
        network = TextureNetwork(settings)
        if pretrained:
            load_body(network.body, pretrained, settings)
        self.model: nn.Module = network.to(memory_format=torch.channels_last)
        worker.place(self.model)
        self.optimiser: torch.optim.Optimizer = torch.optim.Adam(network.parameters(), fused=True)
        self.probabilities = np.zeros(0)  # of this worker's held-out examples, at the last epoch

    def batches(self, history: list[Metrics]) -> Iterator[Batch]:
        settings, worker, epoch = self._settings, self._worker, len(history)
        rng = np.random.default_rng([settings.seed, epoch])
        share = rng.permutation(len(self._train))[worker.rank :: worker.count]
        steps = max(len(self._train) // worker.count // settings.batch_size, 1)
        for step, rows in enumerate(np.array_split(share, steps)):
            progress = (epoch + (step + 0.5) / steps) / settings.epochs
            set_rate(self.optimiser, settings.learning_rate, progress, WARM_UP)
            some = self._train[np.resize(rows, max(len(rows), 2))]  # batch statistics need two
            parts = altered(rng, some.images), some.words, some.cracked.astype(np.float32)
            yield tuple(map(torch.from_numpy, parts))

    def loss(self, model: nn.Module, batch: Batch) -> torch.Tensor:
        images, words, cracked = batch
        return functional.binary_cross_entropy_with_logits(model(images, words), cracked)

    def validate(self) -> Metrics:
        logits = torch.cat([torch.zeros(0), *map(self._logits, chunks(self._held_out))])
        cracked = torch.from_numpy(self._held_out.cracked)
        self.probabilities = logits.sigmoid().numpy()
        loss = functional.binary_cross_entropy_with_logits(logits, cracked.float(), reduction="sum")
        sums = torch.tensor([loss, ((logits > 0) == cracked).sum(), len(logits)])
        total, right, count = self._worker.total(sums).tolist()
        return {"val_loss": total / count, "val_accuracy": right / count} if count else {}

    def is_best(self, history: list[Metrics]) -> bool:
        return True

    def is_done(self, history: list[Metrics]) -> bool:
        return len(history) >= self._settings.epochs

    def onnx(self) -> bytes:
        one = self._train[:1]
        return to_onnx(
            self.model, images=torch.from_numpy(one.images), words=torch.from_numpy(one.words)
        )

    @torch.no_grad()
    def _logits(self, some: Examples) -> torch.Tensor:
        inputs = map(torch.from_numpy, (some.images, some.words))
        with self._worker.mixed_precision():
            return self.model(*(part.to(self._worker.device) for part in inputs)).cpu()


def load_body(body: MobileNet, pretrained: bytes, settings: TextureTraining) -> None:
    """Loads the pretrained weights, and freezes the first stages."""
    try:
        body.load_pretrained(load(pretrained))
    except SafetensorError, KeyError, RuntimeError:
        raise UsageError(f"{settings.pretrained}: not timm's MobileNetV3-Large 1.0") from None
    body.freeze(settings.frozen_stages)


def to_onnx(model: nn.Module, **inputs: torch.Tensor) -> bytes:
    """Exports a network for inputs of these shapes.

    Half precision halves the file; OpenVINO still computes in full precision.
    """
    network, buffer = copy.deepcopy(model).cpu().eval().half(), io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network,
            tuple(inputs.values()),
            buffer,  # type: ignore[arg-type]
            dynamo=False,
            input_names=list(inputs),
        )
    return buffer.getvalue()
