"""Decides which photos and clips of broken concrete still count against their bridge."""

from collections.abc import Mapping, Sequence

from crackfleet.assessment.absence import BORDER_PX, MIN_COVERED, blur_between
from crackfleet.assessment.observations import Observation
from crackfleet.geometry import inside, transform_points, zoom_at
from crackfleet.matching.photo_graph import Photo, PhotoGraph

COARSEST_ZOOM = 0.5  # a view from over twice as far may miss it


def still_broken(
    listed: Sequence[Observation], photos: Mapping[Photo, Observation], graph: PhotoGraph
) -> list[Observation]:
    """Returns those that show broken concrete, and are the last view of that place.

    A later view speaks for the place, whether it is mended or not. A clip's broken concrete has no
    place, so the later clips of its element speak for it.
    """
    clips = [one for one in listed if one.result and one.result.clip]
    latest = {one.facts.element: one.inspection for one in clips}
    recent = (one for one in clips if one.inspection == latest[one.facts.element])
    stills = (
        one for p, one in photos.items() if len(p.broken_points) and not _is_seen_again(p, graph)
    )
    return [*stills, *(one for one in recent if one.result and one.result.shows_broken_concrete)]


def _is_seen_again(photo: Photo, graph: PhotoGraph) -> bool:
    points = photo.broken_points
    for later, to_later in graph.neighbours[photo].items():
        is_alike = later.complete and later.model == photo.model and blur_between(later, photo) == 1
        if is_alike and later.inspection > photo.inspection:
            covered = inside(transform_points(points, to_later), later.surface.shape, BORDER_PX)
            is_near = zoom_at(to_later, points.mean(axis=0)) >= COARSEST_ZOOM
            if is_near and covered.mean() >= MIN_COVERED:
                return True
    return False
