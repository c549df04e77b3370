"""Wraps the texture model's training as a function of a worker, for any engine to run."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from safetensors.numpy import save

from crackfleet.bundles import Bundle, load_bundle, make_bundle
from crackfleet.errors import UsageError
from crackfleet.scoring.engine import ParallelMap
from crackfleet.settings import Settings
from crackfleet.storage import Location, Where
from crackfleet.texture.classifier import NETWORK, VOCABULARY
from crackfleet.texture.pretrained import read_pretrained
from crackfleet.texture.settings import TextureTraining
from crackfleet.training import Trainer
from crackfleet.training.labels import read_index
from crackfleet.training.segmenter.finds import find_examples
from crackfleet.training.texture.classes import read_classes
from crackfleet.training.texture.data import Examples, chunks, joined, load_examples, make_fold

if TYPE_CHECKING:
    from crackfleet.training.loop import OnCheckpoint
    from crackfleet.training.worker import Worker

PRETRAINED = "pretrained.safetensors"


def texture_trainer(
    data: Sequence[Where],
    clutter: Sequence[Where],
    finds: bool,
    settings: Settings,
    scratch: Location,
    parallel_map: ParallelMap = map,
) -> Trainer:
    """Extracts the features now, leaves them in `scratch`, and returns what the workers run.

    With `finds`, the examples are the segmenter's finds in the images, and not the whole images.
    """
    own = settings.train_texture
    if own.classifier != "mobilenet":
        raise UsageError("the boosting classifier is a baseline for `evaluate texture` only")
    rows = [row for where in data for row in read_classes(where)]
    rows += [replace(row, cracked=False) for index in clutter for row in read_index(index)]
    train, val = ([row for row in rows if row.split == split] for split in ("train", "val"))
    if len({row.cracked for row in train}) < 2:
        raise UsageError("the train split needs both cracked and sound images")
    weights = read_pretrained(own.pretrained) if own.pretrained else None
    load = partial(load_examples, side_px=own.side_px, parallel_map=parallel_map)
    if finds:
        segmenter = load_bundle("segmenter", settings.detection.model)
        find = partial(find_examples, segmenter, own.side_px)
        load = partial(lambda some: joined(parallel_map(find, chunks(some))))
    examples = load(train)
    if len(set(examples.cracked)) < 2:
        raise UsageError("the segmenter's finds in these images are all right, or all wrong")
    fold = make_fold(examples, load(val) if val else examples[:0], own, parallel_map)
    (scratch / "train.npz").write(fold.train.encode())
    (scratch / "val.npz").write(fold.held_out.encode())
    if weights:
        (scratch / PRETRAINED).write(weights)
    files = {VOCABULARY: save(fold.vocabulary)} if fold.vocabulary else {}
    facts = {"examples": len(fold.train), "words_selected": fold.words_selected, "finds": finds}
    return partial(_train, scratch, own, files, facts)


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
