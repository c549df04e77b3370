"""Where each inspection photographed a track's widest spot, whether or not it found a crack."""

import datetime
from collections.abc import Iterator, Sequence

import numpy as np

from crackfleet.geometry import inside, moved
from crackfleet.matching.outlines import Outline
from crackfleet.matching.photo_graph import Photo, Survey
from crackfleet.matching.tracks import Seen


def places(
    outlines: Sequence[Outline], best: Sequence[Seen], survey: Survey
) -> Iterator[tuple[Photo, Seen | None, np.ndarray]]:
    """For each inspection a photo, its sighting, and the homography to it from the latest one.

    `best` has a sighting for each outline.
    """
    latest, found = best[-1], dict[datetime.date, tuple[Photo, Seen | None, np.ndarray]]()
    if len(outlines) == 1 and not survey.neighbours[latest.photo]:
        yield latest.photo, latest, np.eye(3)
        return
    spot, to_chart = np.array([latest.crack.widest_px]), outlines[-1].to_chart[latest]

    def shows(photo: Photo, homography: np.ndarray) -> bool:
        return bool(inside(moved(spot, homography), photo.look.shape)[0])

    for photo, homography in survey.neighbours[latest.photo].items():
        if photo.inspection not in found and shows(photo, homography):
            found[photo.inspection] = photo, None, homography
    for outline, first in zip(outlines, best, strict=True):
        views = [
            (seen.photo, seen, np.linalg.solve(outline.to_chart[seen], to_chart))
            for seen in (first, *outline.shown)
        ]
        found[outline.inspection] = next((v for v in views if shows(v[0], v[2])), views[0])
    yield from (found[date] for date in sorted(found))
