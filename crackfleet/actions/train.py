"""Training as a function of a worker's place, for any engine to run."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from crackfleet.bundles import Bundle, make_bundle
from crackfleet.errors import UsageError
from crackfleet.storage import Where
from crackfleet.training.labels import Labelled, read_index
from crackfleet.training.settings import SegmenterTraining

if TYPE_CHECKING:
    from crackfleet.training.loop import OnEpoch
    from crackfleet.training.worker import Worker

# Takes a checkpoint folder to resume from. The first worker returns the bundle.
Trainer = Callable[["Worker", "OnEpoch", Path | None], Bundle | None]
CALIBRATION_BATCHES = 16


def segmenter_trainer(
    indexes: Sequence[Where], clutter: Sequence[Where], settings: SegmenterTraining
) -> Trainer:
    """Reads the indexes now, so that a mistake in one shows before any worker starts."""
    labelled = [read_index(index) for index in indexes]
    for index, rows in zip(indexes, labelled, strict=True):
        if not any(row.split == "train" and (row.mask or row.cracked is not None) for row in rows):
            raise UsageError(f"{index}: no row of the train split has a mask or a `cracked` label")
    unlabelled = [row for index in clutter for row in read_index(index)]
    return partial(_train_segmenter, labelled, unlabelled, settings)


def _train_segmenter(
    indexes: list[list[Labelled]],
    clutter: list[Labelled],
    settings: SegmenterTraining,
    worker: "Worker",
    on_epoch: "OnEpoch",
    resume: Path | None,
) -> Bundle | None:
    import numpy as np

    from crackfleet.training.loop import fit
    from crackfleet.training.segmenter import SegmenterTask
    from crackfleet.vision.export import export

    worker = replace(worker, mixed_on_cpu=True)
    task = SegmenterTask(indexes, clutter, settings, worker)
    history = fit(task, worker, on_epoch, resume).history
    if worker.rank:
        return None
    rng = np.random.default_rng(settings.seed)
    files = export(task.model, [task.sample(rng)[0] for _ in range(CALIBRATION_BATCHES)])
    recipe = settings.model_dump(exclude={"credits"}) | {"workers": worker.count}
    return make_bundle("segmenter", files, recipe, {"history": history}, settings.credits)
