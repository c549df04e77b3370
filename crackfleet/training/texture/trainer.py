"""Wraps the texture model's training as a function of a worker, for any engine to run."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from safetensors.numpy import save

from crackfleet.bundles import Bundle, load_bundle, make_bundle
from crackfleet.errors import UsageError
from crackfleet.records import STRETCH_CLASSES, LineKind
from crackfleet.scoring.engine import ParallelMap
from crackfleet.settings import Settings
from crackfleet.storage import Location, Where
from crackfleet.texture.classifier import NETWORK, VOCABULARY
from crackfleet.texture.look import CLASSES
from crackfleet.texture.pretrained import read_pretrained
from crackfleet.texture.settings import TextureTraining
from crackfleet.training import Trainer
from crackfleet.training.labels import Labelled, read_index
from crackfleet.training.texture.classes import read_classes
from crackfleet.training.texture.data import Examples, load_examples, make_fold
from crackfleet.training.texture.lines import KindRow

if TYPE_CHECKING:
    from crackfleet.training.loop import OnCheckpoint
    from crackfleet.training.worker import Worker

PRETRAINED = "pretrained.safetensors"
LOOK_SETTINGS = {
    "frozen_stages",
    "epochs",
    "steps_per_epoch",
    "batch_size",
    "learning_rate",
    "overlays",
    "seed",
}


def texture_trainer(
    data: Sequence[Where],
    clutter: Sequence[Where],
    settings: TextureTraining,
    scratch: Location,
    parallel_map: ParallelMap = map,
) -> Trainer:
    """Extracts the features now, leaves them in `scratch`, and returns what the workers run."""
    rows = _checked_rows(data, settings, scratch)
    rows += [replace(row, cracked=False) for index in clutter for row in read_index(index)]
    train, val = ([row for row in rows if row.split == split] for split in ("train", "val"))
    if len({row.cracked for row in train}) < 2:
        raise UsageError("the train split needs both cracked and sound images")
    load = partial(load_examples, side_px=settings.side_px, parallel_map=parallel_map)
    examples = load(train)
    fold = make_fold(examples, load(val) if val else examples[:0], settings, parallel_map)
    (scratch / "train.npz").write(fold.train.encode())
    (scratch / "val.npz").write(fold.held_out.encode())
    files = {VOCABULARY: save(fold.vocabulary)} if fold.vocabulary else {}
    facts = {"examples": len(fold.train), "words_selected": fold.words_selected}
    return partial(_train, scratch, settings, files, facts)


def look_trainer(
    data: Sequence[Where],
    clutter: Sequence[Where],
    broken: Sequence[Where],
    settings: Settings,
    scratch: Location,
) -> Trainer:
    """Returns what the workers run to train the second look on the lines in these photos."""
    rows: list[KindRow] = [
        (row, None) for row in _checked_rows(data, settings.train_texture, scratch)
    ]
    if not any(row.split == "train" and row.cracked for row, _ in rows):
        raise UsageError("the train split needs cracked images")
    for kind, indexes in ((LineKind.OTHER, clutter), (LineKind.BROKEN_CONCRETE, broken)):
        rows += [(row, kind) for index in indexes for row in read_index(index)]
    segmenter = load_bundle("segmenter", settings.detection.model)
    return partial(_train_look, scratch, settings.train_texture, rows, segmenter)


def _checked_rows(
    data: Sequence[Where], settings: TextureTraining, scratch: Location
) -> list[Labelled]:
    """Reads the labels, and leaves the pretrained weights in `scratch` for the workers."""
    if settings.classifier != "mobilenet":
        raise UsageError("the boosting classifier is a baseline for `evaluate texture` only")
    rows = [row for where in data for row in read_classes(where)]
    if settings.pretrained:
        (scratch / PRETRAINED).write(read_pretrained(settings.pretrained))
    return rows


def _train_look(
    scratch: Location,
    settings: TextureTraining,
    rows: list[KindRow],
    segmenter: Bundle,
    worker: Worker,
    on_checkpoint: OnCheckpoint,
    resume: Path | None,
) -> Bundle | None:
    from crackfleet.training.loop import fit
    from crackfleet.training.texture.look_task import LookTask

    weights = (scratch / PRETRAINED).read() if settings.pretrained else None
    task = LookTask(rows, segmenter, settings, weights, worker)
    history = fit(task, worker, on_checkpoint, resume).history
    if worker.rank:
        return None
    stated = settings.model_dump(include=LOOK_SETTINGS) | {"workers": worker.count}
    stated[CLASSES] = STRETCH_CLASSES
    return make_bundle(
        "texture", {NETWORK: task.onnx()}, stated, {"history": history}, settings.credits
    )


def _train(
    scratch: Location,
    settings: TextureTraining,
    files: dict[str, bytes],
    facts: dict[str, float | None],
    worker: Worker,
    on_checkpoint: OnCheckpoint,
    resume: Path | None,
) -> Bundle | None:
    from crackfleet.training.loop import fit
    from crackfleet.training.texture.task import TextureTask

    train, val = (Examples.decode((scratch / f"{name}.npz").read()) for name in ("train", "val"))
    weights = (scratch / PRETRAINED).read() if settings.pretrained else None
    task = TextureTask(train, val, settings, weights, worker)
    history = fit(task, worker, on_checkpoint, resume).history
    if worker.rank:
        return None
    stated = settings.model_dump(exclude={"credits", "pretrained"}) | {"workers": worker.count}
    files = files | {NETWORK: task.onnx()}
    return make_bundle("texture", files, stated, facts | {"history": history}, settings.credits)
