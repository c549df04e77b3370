"""This module implements `ParallelMap` with Ray Data."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

from crackfleet.errors import TransientError
from crackfleet.pipelines.capacity import capacity
from crackfleet.pipelines.cluster import connected, scoring_pool
from crackfleet.pipelines.pool import surviving
from crackfleet.settings import Cluster

LARGE_CHUNKS = 40  # fewer are done here before Ray's workers would have started


class RayMap(ExitStack):
    """This callable works like `map`, but hands a large set of chunks to Ray's workers.

    Ray is started for the first large set, and stays up until this closes.
    """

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
            raise TransientError("workers keep dying on this work; they may need more memory")
        return [done[number] for number in range(len(chunks))]


def _numbering(function: Callable[[Any], Any], gpu: str | None) -> Callable[[Any], Any]:
    """Wraps `function` to keep each item's number, so that the order can be restored."""
    return lambda item: (item[0], function(item[1]))
