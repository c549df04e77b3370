"""The training loop that every model shares, for one process or many."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import torch
from torch import distributed, nn

Batch = tuple[torch.Tensor, ...]
Metrics = dict[str, float]
OnEpoch = Callable[[Metrics, Callable[[Path], None]], None]
CHECKPOINT = "checkpoint.pt"


class Task(Protocol):
    """What differs from model to model."""

    model: nn.Module
    optimiser: torch.optim.Optimizer

    def batches(self, epoch: int) -> Iterator[Batch]:
        """This worker's batches. Every worker must yield the same number."""

    def loss(self, model: nn.Module, batch: Batch) -> torch.Tensor: ...

    def validate(self) -> Metrics:
        """Metrics over the validation samples of all workers."""


@dataclass(frozen=True)
class Worker:
    """This process's place among those that train together."""

    rank: int = 0
    count: int = 1
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))

    def total(self, values: torch.Tensor) -> torch.Tensor:
        """The sum of `values` over all workers."""
        values = values.to(self.device)
        if self.count > 1:
            distributed.all_reduce(values)
        return values.cpu()

    def mixed_precision(self) -> torch.autocast:
        """bfloat16 where the hardware computes it; elsewhere it would be slower than float32."""
        if self.device.type == "cuda":
            native = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
        return torch.autocast(self.device.type, torch.bfloat16, enabled=native)


def fit(
    task: Task,
    worker: Worker,
    epochs: int,
    on_epoch: OnEpoch,
    resume: Path | None = None,
) -> list[Metrics]:
    """Train, and return each epoch's metrics.

    `on_epoch` gets the metrics and a function that saves a checkpoint into a folder, which
    `resume` can later name.
    """
    history = _restore(task, resume) if resume else []
    model = task.model
    if worker.count > 1:
        model = nn.parallel.DistributedDataParallel(model)

    def save(folder: Path) -> None:
        state = {"model": task.model.state_dict(), "optimiser": task.optimiser.state_dict()}
        torch.save({**state, "history": history}, folder / CHECKPOINT)

    for epoch in range(len(history), epochs):
        loss = _train_epoch(task, model, worker, epoch)
        model.eval()
        history.append({"epoch": epoch + 1, "loss": loss, **task.validate()})
        on_epoch(history[-1], save)
    return history


def _train_epoch(task: Task, model: nn.Module, worker: Worker, epoch: int) -> float:
    losses = []
    for batch in task.batches(epoch):
        model.train()
        with worker.mixed_precision():
            loss = task.loss(model, tuple(part.to(worker.device) for part in batch))
        task.optimiser.zero_grad()
        loss.backward()
        task.optimiser.step()
        losses.append(loss.detach())
    return float(worker.total(torch.stack(losses).mean())) / worker.count


def _restore(task: Task, folder: Path) -> list[Metrics]:
    state = torch.load(folder / CHECKPOINT, map_location="cpu", weights_only=True)
    task.model.load_state_dict(state["model"])
    task.optimiser.load_state_dict(state["optimiser"])
    return list(state["history"])
