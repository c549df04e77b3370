"""The fusion model on stored crops. This handles pixels, so it runs on a worker."""

from collections.abc import Sequence
from itertools import batched, groupby

import cv2
import numpy as np

from crackfleet.assessment.yearly_views import YearlyView
from crackfleet.bundles import Bundle
from crackfleet.fusion.classifier import Classifier
from crackfleet.fusion.windows import cut_window
from crackfleet.geometry import translation, zoom_at
from crackfleet.matching.crops import OpenCrop
from crackfleet.records import Frame
from crackfleet.scoring.job import Job
from crackfleet.tables.folder import Tables
from crackfleet.tables.store import BridgeStore

AT_ONCE = 1000  # sequences whose patches are in memory
UNSCALED_SIDE_MM = 32  # for a model that resizes whole frames


def classify_yearly_views(
    job: Job, fusion: Bundle, bridge_id: str, sequences: Sequence[Sequence[YearlyView]]
) -> list[tuple[float, ...]]:
    """Four probabilities for each sequence."""
    store, classifier = BridgeStore(Tables(job.tables), bridge_id), Classifier(fusion)
    framing = classifier.framing
    if framing.mm_per_px is None:
        framing = framing.model_copy(update={"mm_per_px": UNSCALED_SIDE_MM / framing.side_px})
    assert framing.mm_per_px
    found = []
    for some in batched(sequences, AT_ONCE, strict=False):
        patches = _patches(
            store, [view for views in some for view in views], framing.side_px * framing.mm_per_px
        )
        windows = (
            cut_window(
                [
                    Frame(0, cv2.cvtColor(patches[id(view)][0], cv2.COLOR_GRAY2RGB))
                    for view in views
                ],
                framing,
                [patches[id(view)][1] for view in views],
            )
            for views in some
        )
        found += [tuple(own.round(4).tolist()) for own in classifier.each(windows)]
    return found


def _patches(
    store: BridgeStore, views: list[YearlyView], side_mm: float
) -> dict[int, tuple[np.ndarray, np.ndarray]]:
    """For each view its patch, and its place in that. Each file and each crop is opened once."""
    patches = {}
    for name, in_file in groupby(
        sorted(views, key=lambda view: (view.kept_in, str(view.key))), lambda view: view.kept_in
    ):
        crops = store.read_crops(name)
        for key, in_photo in groupby(in_file, lambda view: view.key):
            crop = OpenCrop(crops[key])
            for view in in_photo:
                reach_px = 0.8 * side_mm * zoom_at(view.place, np.zeros(2))
                patch, corner = crop.around(view.place[:2, 2] / view.place[2, 2], reach_px)
                patches[id(view)] = patch, translation(-corner) @ view.place
    return patches
