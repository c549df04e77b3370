"""Builds outlines, each of which is a track as one inspection saw it.

Where photos overlap, each stretch of the crack counts once.
"""

import datetime
import functools
from dataclasses import dataclass
from itertools import groupby, product

import numpy as np
from scipy.spatial import KDTree

from crackfleet.geometry import inside, pixel_sizes, transform_points, vertices
from crackfleet.matching.tracks import Sighting, Track

TOLERANCE_PX = 8  # of the photo, and half the width more: a point this near is the same place
ADDED_PX = 40  # a sighting that adds less than this to the outline cannot set its state
FINER = 1.25  # views within this factor in scale count as equally close


@dataclass(eq=False)
class Outline:
    """A track as one inspection saw it, as arrays over its points.

    All positions and sizes are in the pixels of the track's reference photo.
    """

    inspection: datetime.date
    to_reference: dict[Sighting, np.ndarray]
    pixel_of: dict[Sighting, tuple[float, float]]  # its photo's pixel, along and across the crack
    shown: list[Sighting]  # the sightings that give a fair share of the outline
    points: np.ndarray
    widths: np.ndarray
    steps: np.ndarray  # each point's share of the length
    pixels: np.ndarray  # the size of a pixel of each point's photo, across the crack
    reach: np.ndarray  # how near to each point another must lie to be the same place

    @functools.cached_property
    def tree(self) -> KDTree:
        return KDTree(self.points)

    def max_width_of(self, sighting: Sighting) -> float:
        """Returns the greatest width of a sighting, in the reference photo's pixels."""
        return sighting.crack.max_width_px * self.pixel_of[sighting][1]

    def nearest(self, points: np.ndarray, reach: np.ndarray) -> np.ndarray:
        """Returns the index of the outline's point at each of `points`, or -1 where it has none."""
        distance, index = self.tree.query(points)
        return np.where(distance <= np.maximum(reach, self.reach[index]), index, -1)

    def may_show(self, finder: Outline, stretch: np.ndarray) -> np.ndarray:
        """Returns the points of another outline's stretch at which its photos may show a line."""
        points, bare, lined = finder.points[stretch], *np.zeros((2, stretch.sum()), bool)
        width = float(np.nanmedian(finder.widths[stretch]))
        for theirs, own in product(finder.shown, self.shown):
            back = np.linalg.inv(finder.to_reference[theirs])
            to_own = np.linalg.solve(self.to_reference[own], finder.to_reference[theirs])
            there = transform_points(points, back)
            within = inside(there, theirs.photo.surface.shape)
            within &= inside(transform_points(there, to_own), own.photo.surface.shape)
            if within.any():
                width_px = width / finder.pixel_of[theirs][1]
                lined[within] |= own.photo.may_show(theirs.photo, to_own, there[within], width_px)
                bare |= within
        return lined | ~bare

    def share_of(self, other: Outline, part: np.ndarray | bool = True) -> float:
        """Returns how much of another outline, or of a part of it, this one shows too."""
        steps = other.steps * part
        return float(
            steps[self.nearest(other.points, other.reach) >= 0].sum() / max(steps.sum(), 1e-9)
        )

    def covers(self, points: np.ndarray) -> np.ndarray:
        """Returns which points lie within any of the photos that the outline was seen in."""
        covered = np.zeros(len(points), bool)
        for sighting, homography in self.to_reference.items():
            own = transform_points(points, np.linalg.inv(homography))
            covered |= inside(own, sighting.photo.surface.shape)
        return covered


def outlines(track: Track) -> list[Outline]:
    """Returns the outlines of a track, one for each inspection, oldest first."""
    groups = groupby(track.to_reference.items(), lambda item: item[0].photo.inspection)
    return [_outline(inspection, dict(group)) for inspection, group in groups]


def _outline(inspection: datetime.date, to_reference: dict[Sighting, np.ndarray]) -> Outline:
    # Each sighting gets a table with a row for each point: x, y, width, step, pixel and reach.
    tables, pixel_of = {}, {}
    for sighting, homography in to_reference.items():
        paths, widths = vertices(sighting.crack)
        along, across = pixel_sizes(paths, homography)
        points = transform_points(np.concatenate(paths), homography)
        gaps = [np.hypot(*np.diff(path, axis=0, prepend=path[:1]).T) for path in paths]
        steps = along * np.concatenate(gaps)
        reach = np.maximum(along, across) * (TOLERANCE_PX + sighting.crack.width_px / 2)
        table = np.column_stack([points, np.concatenate(widths) * across, steps, across, reach])
        table = table[np.isfinite(reach)]
        if len(table):  # a far end of a long crack may lie beyond the reference photo's horizon
            tables[sighting] = table
            pixel_of[sighting] = float(np.nanmedian(along)), float(np.nanmedian(across))
    finest = min(across for _, across in pixel_of.values())
    coarseness = {s: int(np.log(pixel_of[s][1] / finest) / np.log(FINER)) for s in tables}
    order = sorted(tables, key=lambda s: (coarseness[s], -tables[s][:, 3].sum()))
    kept, shown = tables[order[0]], order[:1]
    for sighting in order[1:]:
        table = tables[sighting]
        fresh = table[KDTree(kept[:, :2]).query(table[:, :2])[0] > table[:, 5]]
        kept = np.vstack([kept, fresh])
        if fresh[:, 3].sum() >= ADDED_PX * pixel_of[sighting][0]:
            shown.append(sighting)
    return Outline(inspection, to_reference, pixel_of, shown, kept[:, :2], *kept[:, 2:].T)
