"""Where each inspection photographed a track's widest spot, whether or not it found a crack."""

import datetime
from collections.abc import Iterator, Sequence

import numpy as np

from crackfleet.geometry import inside, transform_points
from crackfleet.matching.outlines import Outline
from crackfleet.matching.photo_graph import Photo, PhotoGraph
from crackfleet.matching.tracks import Sighting


def viewpoints(
    outlines: Sequence[Outline], best: Sequence[Sighting], graph: PhotoGraph
) -> Iterator[tuple[Photo, Sighting | None, np.ndarray]]:
    """For each inspection a photo, its sighting, and the homography to it from the latest one.

    `best` has a sighting for each outline.
    """
    latest, found = best[-1], dict[datetime.date, tuple[Photo, Sighting | None, np.ndarray]]()
    if len(outlines) == 1 and not graph.neighbours[latest.photo]:
        yield latest.photo, latest, np.eye(3)
        return
    spot, to_reference = np.array([latest.crack.widest_px]), outlines[-1].to_reference[latest]

    def shows(photo: Photo, homography: np.ndarray) -> bool:
        return bool(inside(transform_points(spot, homography), photo.surface.shape)[0])

    for photo, homography in graph.neighbours[latest.photo].items():
        if photo.inspection not in found and shows(photo, homography):
            found[photo.inspection] = photo, None, homography
    for outline, first in zip(outlines, best, strict=True):
        views = [
            (
                sighting.photo,
                sighting,
                np.linalg.solve(outline.to_reference[sighting], to_reference),
            )
            for sighting in (first, *outline.shown)
        ]
        found[outline.inspection] = next((v for v in views if shows(v[0], v[2])), views[0])
    yield from (found[date] for date in sorted(found))
