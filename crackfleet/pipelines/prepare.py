"""This module turns labelled clips into training shards with Ray Data."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import cv2

from crackfleet.bundles import load_bundle
from crackfleet.pipelines.capacity import FILES_PER_NODE, capacity
from crackfleet.pipelines.cluster import connected, scoring_pool
from crackfleet.pipelines.pool import surviving
from crackfleet.scoring.engine import OnProgress
from crackfleet.settings import Settings
from crackfleet.storage import Location, Where, locate
from crackfleet.training.fusion import prepare as action
from crackfleet.training.fusion.clips import LabelledClip
from crackfleet.training.fusion.prepare import ClipBatch, Cutter, Cutting, Prepared
from crackfleet.training.fusion.shards import Manifest


def prepare(
    clips: Sequence[LabelledClip],
    out: Where,
    settings: Settings | None = None,
    on_progress: OnProgress | None = None,
) -> Manifest:
    """Cuts the clips into windows, writes them as shards at `out`, and returns the manifest.

    `clips` come from `read_clips` or `generated_clips` in `crackfleet.training.fusion.clips`.
    """
    settings, folder = settings or Settings(), locate(out)
    segmenter = load_bundle("segmenter", settings.detection.model)
    cutting = Cutting(segmenter, settings.detection, settings.fusion.framing, settings.label_limits)

    def engine(batches: list[ClipBatch]) -> Iterator[Prepared]:
        with connected(settings.cluster):
            resources = capacity(math.ceil(len(clips) / FILES_PER_NODE))
            pool = scoring_pool(settings.cluster, resources, len(batches))
            yield from surviving(partial(_cutter, cutting, folder), batches, pool)

    return action.prepare(clips, cutting, folder, engine, on_progress)


def _cutter(cutting: Cutting, out: Location, gpu: str | None) -> Callable[[ClipBatch], Prepared]:
    cv2.setNumThreads(1)  # there is a worker for each core
    return partial(Cutter(cutting, gpu is not None).write, out)
