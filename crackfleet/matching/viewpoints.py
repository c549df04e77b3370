"""Finds each inspection's photo of a track's widest spot, whether or not it shows a crack."""

import datetime
from collections.abc import Iterator, Sequence

import numpy as np

from crackfleet.geometry import inside, transform_points
from crackfleet.matching.outlines import Outline
from crackfleet.matching.photo_graph import Photo, PhotoGraph
from crackfleet.matching.tracks import Sighting


def viewpoints(
    outlines: Sequence[Outline], best: Sequence[Sighting], main: int, graph: PhotoGraph
) -> Iterator[tuple[Photo, Sighting | None, np.ndarray]]:
    """Yields for each inspection a photo, its sighting, and the homography from the main photo.

    `best` has a sighting for each outline, and the spot is that of the one numbered `main`. The
    sighting is None where the crack was not found.
    """
    origin, found = best[main], dict[datetime.date, tuple[Photo, Sighting | None, np.ndarray]]()
    if len(outlines) == 1 and not graph.neighbours[origin.photo]:
        yield origin.photo, origin, np.eye(3)
        return
    spot, to_reference = np.array([origin.crack.widest_px]), outlines[main].to_reference[origin]

    def shows(photo: Photo, homography: np.ndarray) -> bool:
        return bool(inside(transform_points(spot, homography), photo.surface.shape)[0])

    for photo, homography in graph.neighbours[origin.photo].items():
        if photo.inspection not in found and shows(photo, homography):
            found[photo.inspection] = photo, None, homography
    for outline, first in zip(outlines, best, strict=True):
        sightings = first, *outline.shown
        to_own = {s: np.linalg.solve(outline.to_reference[s], to_reference) for s in sightings}
        chosen = next((s for s in sightings if shows(s.photo, to_own[s])), first)
        found[outline.inspection] = chosen.photo, chosen, to_own[chosen]
    yield from (found[date] for date in sorted(found))
