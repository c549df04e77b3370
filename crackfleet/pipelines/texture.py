"""The texture model: features with Ray Data, training with Ray Train."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

from crackfleet.actions.settings import Cluster, Settings
from crackfleet.bundles import Bundle, load_bundle
from crackfleet.errors import PassingError
from crackfleet.pipelines.capacity import capacity
from crackfleet.pipelines.cluster import connected, scoring_pool
from crackfleet.pipelines.pool import surviving
from crackfleet.pipelines.train import OnEpoch, checkpoints_of, run_trainer
from crackfleet.storage import Where
from crackfleet.training.classes import read_classes

LARGE_CHUNKS = 40  # fewer are done here before Ray's workers would have started


class RaySpread(ExitStack):
    """Like `map`. Ray is started for the first large set, and stays until this closes."""

    def __init__(self, settings: Cluster) -> None:
        super().__init__()
        self._settings = settings.model_copy(update={"use_gpus": False})

    def __call__(self, function: Callable[[Any], Any], chunks: Sequence[Any]) -> Iterable[Any]:
        if len(chunks) < LARGE_CHUNKS:
            return map(function, chunks)
        self.enter_context(connected(self._settings))
        pool = scoring_pool(self._settings, capacity(nodes=1), len(chunks))
        done = dict(surviving(partial(_numbering, function), list(enumerate(chunks)), pool))
        if len(done) < len(chunks):
            raise PassingError("workers keep dying on these images; they may need more memory")
        return [done[number] for number in range(len(chunks))]


def _numbering(function: Callable[[Any], Any], gpu: str | None) -> Callable[[Any], Any]:
    return lambda item: (item[0], function(item[1]))


def train_texture(
    data: Sequence[Where],
    out: Where,
    settings: Settings | None = None,
    clutter: Sequence[Where] = (),
    finds: bool = False,
    on_epoch: OnEpoch | None = None,
) -> Bundle:
    """Each of `data` is an index.csv, or a folder with one folder for each class."""
    from crackfleet.actions.train_texture import texture_trainer

    settings = settings or Settings()
    with RaySpread(settings.cluster) as spread:
        trainer = texture_trainer(data, clutter, finds, settings, checkpoints_of(out), spread)
        run_trainer(trainer, out, settings, on_epoch)
    return load_bundle("texture", out)


def evaluate_texture(
    data: Where, settings: Settings | None = None, folds: int = 10, on_epoch: OnEpoch | None = None
) -> dict[str, Any]:
    """Cross-validation over every labelled row, whatever its split."""
    from crackfleet.actions.evaluate_texture import cross_validate

    settings = settings or Settings()
    with RaySpread(settings.cluster) as spread:
        return cross_validate(read_classes(data), settings.train_texture, folds, spread, on_epoch)
