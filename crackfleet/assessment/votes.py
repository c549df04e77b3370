"""Lets the other photos of an inspection vote on a find, where they cover its widest spot."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely
from scipy.special import expit, logit

from crackfleet.assessment.absence import BORDER_PX, resolves
from crackfleet.geometry import branches, inside, transform_points, zoom_at
from crackfleet.matching.outlines import Outline
from crackfleet.matching.photo_graph import ON_REJECTED_LINE_PX, Photo, PhotoGraph
from crackfleet.matching.tracks import Sighting
from crackfleet.records import LineKind

LOOK_ALIKES = LineKind.JOINT, LineKind.MARK, LineKind.STAIN, LineKind.SHADOW
SAME_WIDTH = 0.6  # a photo that finds the crack, but less than this share as wide, does not agree
# Each vote is a probability that it is a crack. Views of one spot err alike, so none counts as
# surer than the first.
SUREST, NOT_SEEN, LOOK_ALIKE = 0.97, 0.2, 0.1
MOST_OF_IT = 0.5


class Votes(NamedTuple):
    """This is what the photos of one inspection say of a find, its own among them."""

    confidence: float
    agreeing: int
    against: int  # photos that cover its widest spot well enough, and show no such crack there
    refuting: int  # of those, the ones that take most of what they cover of it for a look-alike


def count_votes(sighting: Sighting, graph: PhotoGraph) -> Votes:
    """Returns the votes on a sighting. Without another photo, its own confidence stands."""
    crack, own = sighting.crack, sighting.photo
    agreeing, against, refuting = [crack.confidence], [], 0
    for photo, homography in graph.neighbours[own].items():
        if (photo.inspection, photo.model, photo.complete) != (own.inspection, own.model, True):
            continue
        spot = transform_points(np.array([crack.widest_px]), homography)
        if not inside(spot, photo.surface.shape, BORDER_PX)[0]:
            continue
        width_px = crack.max_width_px * zoom_at(homography, np.array(crack.widest_px))
        if confidence := _confidence_at(photo, spot, width_px):
            agreeing.append(confidence)
        elif resolves(photo, own, width_px):
            against.append(LOOK_ALIKE if photo.on_rejected(spot, LOOK_ALIKES)[0] else NOT_SEEN)
            points = transform_points(np.concatenate(branches(crack.centreline)), homography)
            points = points[inside(points, photo.surface.shape)]
            refuting += bool(
                photo.on_rejected(points, LOOK_ALIKES).sum() > MOST_OF_IT * len(points)
            )
    if len(agreeing) == 1 and not against:
        return Votes(crack.confidence, 1, 0, 0)
    odds = logit(np.clip([*agreeing, *against], LOOK_ALIKE, SUREST)).sum()
    return Votes(float(expit(odds)), len(agreeing), len(against), refuting)


def is_outvoted(outlines: Sequence[Outline], graph: PhotoGraph) -> bool:
    """Tells whether, in every inspection, more photos take a track for a look-alike than find it.

    A photo that merely misses a crack casts doubt on it, but never takes it away.
    """
    return all(
        count_votes(sighting, graph).refuting > len({seen.photo for seen in outline.to_reference})
        for outline in outlines
        for sighting in outline.shown
    )


def _confidence_at(photo: Photo, spot: np.ndarray, width_px: float) -> float:
    """Returns the confidence of a crack of about this width at the spot, or 0 without one."""
    wide = [crack for crack in photo.cracks if crack.max_width_px >= SAME_WIDTH * width_px]
    lines = shapely.from_wkb([crack.centreline for crack in wide])
    near = shapely.dwithin(lines, shapely.points(spot[0]), ON_REJECTED_LINE_PX + width_px)
    return max((c.confidence for c, is_near in zip(wide, near, strict=True) if is_near), default=0)
