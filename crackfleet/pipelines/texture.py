"""This module computes the texture model's features with Ray Data and trains it with Ray Train."""

from collections.abc import Sequence
from typing import Any

from crackfleet.bundles import Bundle, load_bundle
from crackfleet.errors import UsageError
from crackfleet.pipelines.parallel_map import RayMap
from crackfleet.pipelines.train import checkpoints_of, run_trainer
from crackfleet.settings import Settings
from crackfleet.storage import Where
from crackfleet.training.metrics import OnEpoch
from crackfleet.training.texture.classes import read_classes


def train_texture(
    data: Sequence[Where],
    out: Where,
    settings: Settings | None = None,
    clutter: Sequence[Where] = (),
    finds: bool = False,
    on_epoch: OnEpoch | None = None,
    broken: Sequence[Where] = (),
) -> Bundle:
    """Trains the texture model, and returns the bundle that it writes to `out`.

    Each of `data` is an index.csv, or a folder with one folder for each class. With `finds`,
    it trains the second look, and the masks of `broken` mark broken concrete.
    """
    from crackfleet.training.texture.trainer import look_trainer, texture_trainer

    settings, scratch = settings or Settings(), checkpoints_of(out)
    if broken and not finds:
        raise UsageError("only the second look knows broken concrete; add --finds")
    with RayMap(settings.cluster) as parallel_map:
        if finds:
            trainer = look_trainer(data, clutter, broken, settings, scratch)
        else:
            trainer = texture_trainer(data, clutter, settings.train_texture, scratch, parallel_map)
        run_trainer(trainer, out, settings, on_epoch)
    return load_bundle("texture", out)


def evaluate_texture(
    data: Where, settings: Settings | None = None, folds: int = 10, on_epoch: OnEpoch | None = None
) -> dict[str, Any]:
    """Cross-validates the texture method over every labelled row, whatever its split."""
    from crackfleet.training.texture.evaluate import cross_validate

    settings = settings or Settings()
    with RayMap(settings.cluster) as parallel_map:
        classes = read_classes(data)
        return cross_validate(classes, settings.train_texture, folds, parallel_map, on_epoch)
