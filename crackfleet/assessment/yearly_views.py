"""A followed crack's views over the years, as the fusion model's input."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from crackfleet.fusion.settings import FRAMES
from crackfleet.geometry import inside, moved, translation
from crackfleet.matching.outlines import Outline
from crackfleet.matching.tracks import Seen

MIN_VIEWS = 2


class YearlyView(NamedTuple):
    kept_in: str
    key: str
    place: np.ndarray  # from millimetres around the crack's widest spot to the photo's pixels


def yearly_views(
    outlines: Sequence[Outline], best: Seen, mm_per_px: float, kept_in: Mapping[str, str]
) -> list[YearlyView]:
    """One for each inspection that shows the widest spot of `best`, the latest sighting."""
    spot = moved(np.array([best.crack.widest_px]), outlines[-1].to_chart[best])
    on_chart = translation(spot[0]) @ np.diag([1 / mm_per_px, 1 / mm_per_px, 1])
    views = []
    for outline in outlines[-FRAMES:]:
        if np.isnan(spot).any() or outline.nearest(spot, np.zeros(1))[0] < 0:
            continue
        for seen in (best,) if outline is outlines[-1] else outline.shown:
            back = np.linalg.inv(outline.to_chart[seen])
            if inside(moved(spot, back), seen.photo.look.shape)[0]:
                views.append(YearlyView(kept_in[seen.photo.key], seen.photo.key, back @ on_chart))
                break
    return views if len(views) >= MIN_VIEWS else []


def fingerprint(views: Sequence[YearlyView], fusion_version: str) -> str:
    """The same views give the same opinion, so the model reads them only once."""
    parts = [(view.key, view.place.tobytes()) for view in views]
    return hashlib.sha256(repr((fusion_version, parts)).encode()).hexdigest()[:20]
