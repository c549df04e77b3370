"""Passes a photo's known scale on to the photos that match it, and checks theirs against it."""

import math
from collections import deque
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crackfleet.geometry import overlap, pixel_sizes, shared_zoom, vertices, zoom_at
from crackfleet.matching.photo_graph import Photo, PhotoGraph
from crackfleet.records import Crack, Scale

HOP_ERROR, MAX_HOPS = 0.03, 3
# Two scales contradict each other beyond this factor and twice their errors. Less than that may
# come from a slanted view.
CONTRADICTION = 1.5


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
        return replace(crack, sizes=crack.sizes_at(along, across, self.error))


class Contradiction(NamedTuple):
    """A matched photo, and the scale that it implies for a photo whose own is far from that."""

    other: Photo
    implied: PassedScale
    overrules: bool  # the photo's own scale would shrink its cracks, so it is not used


def find_contradictions(
    graph: PhotoGraph, given: Mapping[Photo, Scale | None]
) -> dict[Photo, Contradiction]:
    """Returns the photos whose scale a matched photo of the same or an earlier date contradicts.

    Nobody can tell which of the two is wrong, so a scale is overruled only where it would make the
    cracks look smaller. One scale stated for a whole inspection cannot contradict itself.
    """
    scales = {photo: scale for photo in graph.photos if (scale := given.get(photo))}
    found: dict[Photo, Contradiction] = {}
    waiting = deque(sorted(scales, key=lambda photo: photo.inspection))
    while waiting:
        other = waiting.popleft()
        for photo in graph.neighbours[other]:
            own, theirs = scales.get(photo), scales[other]
            if not own or own.source == "registered" or photo.inspection < other.inspection:
                continue
            if (same_visit := photo.inspection == other.inspection) and own == theirs:
                continue
            homography = graph.neighbours[photo][other]
            zoom = shared_zoom(photo.surface.shape, homography, other.surface.shape)
            implied = PassedScale(theirs._replace(mm_per_px=theirs.mm_per_px * zoom), np.eye(3), 1)
            gap = math.log(implied.given.mm_per_px / own.mm_per_px)
            most = math.log(CONTRADICTION) + 2 * math.hypot(own.error, theirs.error)
            if gap > most:
                found[photo] = Contradiction(other, implied, True)
                scales[photo] = implied.scale(photo.surface.shape)
                waiting.appendleft(photo)
            elif gap < -most and not same_visit:
                found.setdefault(photo, Contradiction(other, implied, False))
    return found


def pass_scales(
    graph: PhotoGraph, given: Mapping[Photo, Scale | None], overruled: Mapping[Photo, PassedScale]
) -> dict[Photo, PassedScale]:
    """Returns a passed scale for each photo that has None in `given` and can receive one.

    The fewest hops win, then the least error, then the largest overlap. Photos that are not in
    `given` neither give nor take, and those in `overruled` have that scale in place of their own.
    """
    reached = {photo: PassedScale(scale, np.eye(3), 0) for photo, scale in given.items() if scale}
    reached |= overruled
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
    """Returns whether the zoom is alike at the photo's middle and at its cracks.

    A fit to a narrow strip can be wild far from it.
    """
    spots = [
        np.array(photo.surface.shape[::-1]) / 2,
        *(np.array(c.widest_px) for c in photo.cracks),
    ]
    zooms = np.array([zoom_at(homography, spot) for spot in spots])
    return bool(zooms.max() < 4 * zooms.min())
