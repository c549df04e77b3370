"""Picks one view of a track for each inspection, as the fusion model's input."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crackfleet.fusion.settings import FRAMES
from crackfleet.geometry import inside, transform_points, translation
from crackfleet.matching.outlines import Outline
from crackfleet.matching.tracks import Sighting
from crackfleet.records import PhotoKey

MIN_VIEWS = 2


class YearlyView(NamedTuple):
    """Where a stored photo shows the widest spot of a track."""

    kept_in: str
    key: PhotoKey
    place: np.ndarray  # from millimetres around the crack's widest spot to the photo's pixels


def yearly_views(outlines: Sequence[Outline], best: Sighting, mm_per_px: float) -> list[YearlyView]:
    """Returns a view for each inspection that shows the widest spot of the sighting `best`.

    `best` is the track's latest sighting. With fewer than `MIN_VIEWS` views, the list is empty.
    """
    if any(sighting.crack.restored for own in outlines for sighting in own.to_reference):
        return []  # a restored crack may have no stored crop
    spot = transform_points(np.array([best.crack.widest_px]), outlines[-1].to_reference[best])
    on_reference = translation(spot[0]) @ np.diag([1 / mm_per_px, 1 / mm_per_px, 1])
    views = []
    for outline in outlines[-FRAMES:]:
        if np.isnan(spot).any() or outline.nearest(spot, np.zeros(1))[0] < 0:
            continue
        for sighting in (best,) if outline is outlines[-1] else outline.shown:
            photo, back = sighting.photo, np.linalg.inv(outline.to_reference[sighting])
            if inside(transform_points(spot, back), photo.surface.shape)[0]:
                views.append(YearlyView(photo.kept_in, photo.key, back @ on_reference))
                break
    return views if len(views) >= MIN_VIEWS else []


def fingerprint(views: Sequence[YearlyView], fusion_version: str) -> str:
    """Returns the key under which the prediction for these views is cached.

    The same views give the same prediction, so the model reads them only once.
    """
    parts = [(str(view.key), view.place.tobytes()) for view in views]
    return hashlib.sha256(repr((fusion_version, parts)).encode()).hexdigest()[:20]
