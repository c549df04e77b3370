"""Passes a photo's known scale on to the photos that are registered with it."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crackfleet.geometry import overlap, pixel_sizes, vertices, zoom_at
from crackfleet.matching.photo_graph import Photo, PhotoGraph
from crackfleet.records import Crack, Scale, Sizes

HOP_ERROR, MAX_HOPS = 0.03, 3


class PassedScale(NamedTuple):
    """A scale from another photo. `homography` leads to the photo whose scale is `given`."""

    given: Scale
    homography: np.ndarray
    hops: int

    @property
    def error(self) -> float:
        return math.hypot(self.given.error, HOP_ERROR * self.hops)

    def scale(self, shape: tuple[int, int]) -> Scale:
        """Returns the scale at the middle of a photo of this shape."""
        zoom = zoom_at(self.homography, np.array(shape[::-1]) / 2)
        return Scale(self.given.mm_per_px * zoom, "registered", self.error)

    def sized(self, crack: Crack) -> Crack:
        """Returns the crack with its sizes in millimetres.

        Where the two cameras faced the surface differently, each crack has a scale of its own.
        """
        pixels = pixel_sizes(vertices(crack)[0], self.homography)
        along, across = (float(np.median(part)) * self.given.mm_per_px for part in pixels)
        sizes = crack.length_px * along, crack.width_px * across, crack.max_width_px * across
        return replace(crack, sizes=Sizes(*sizes, across, self.error))


def pass_scales(graph: PhotoGraph, given: Mapping[Photo, Scale | None]) -> dict[Photo, PassedScale]:
    """Returns a passed scale for each photo that has None in `given` and can receive one.

    The fewest hops win, then the least error, then the largest overlap. Photos that are not in
    `given` neither give nor take.
    """
    reached = {photo: PassedScale(scale, np.eye(3), 0) for photo, scale in given.items() if scale}
    for _ in range(MAX_HOPS):
        fresh = {}
        for photo in (photo for photo in given if photo not in reached):
            offers = []
            for other, homography in graph.neighbours[photo].items():
                source = reached.get(other)
                if source and _stays_in_front(photo, through := source.homography @ homography):
                    shared = overlap(photo.surface.shape, homography, other.surface.shape)
                    offers.append((PassedScale(source.given, through, source.hops + 1), shared))
            if offers:
                fresh[photo] = min(offers, key=lambda offer: (offer[0].error, -offer[1]))[0]
        reached |= fresh
    return {photo: passed for photo, passed in reached.items() if passed.hops}


def _stays_in_front(photo: Photo, homography: np.ndarray) -> bool:
    """Returns whether the zoom is alike at all of the photo's corners.

    A fit to a narrow strip can be wild at the photo's far side.
    """
    corners = np.indices((2, 2)).reshape(2, -1).T * photo.surface.shape[::-1]
    zooms = np.array([zoom_at(homography, corner) for corner in corners])
    return bool(zooms.max() < 4 * zooms.min())
