"""Decides whether an inspection that did not find a crack could have found it."""

import datetime
from enum import Enum, auto

import numpy as np

from crackfleet.assessment.changes import VISIBLE_PX
from crackfleet.geometry import inside, transform_points, zoom_at
from crackfleet.matching.outlines import Outline
from crackfleet.matching.photo_graph import Photo, PhotoGraph
from crackfleet.matching.registration import is_same_surface

MIN_COVERED = 0.8  # the share of a crack's length that the photos must cover
BORDER_PX = 8
SAME_DETAIL = 0.8  # less than this share of the other photo's detail is blur


class Visibility(Enum):
    """What an inspection's photos prove about a crack that was not found in them."""

    ABSENT = auto()  # its place was photographed well enough, and it is not there
    UNCLEAR = auto()  # its place was photographed, but the photos prove nothing
    UNSEEN = auto()  # too little of its place was photographed


def look_for(outline: Outline, inspection: datetime.date, graph: PhotoGraph) -> Visibility:
    """Returns what the photos of `inspection` prove about the crack that `outline` traces."""
    covered, clear = np.zeros((2, len(outline.points)), bool)
    width = float(np.nanmedian(outline.widths))
    for sighting in outline.shown:
        own = np.linalg.inv(outline.to_reference[sighting])
        for photo, homography in graph.neighbours[sighting.photo].items():
            if photo.inspection != inspection:
                continue
            points = transform_points(outline.points, homography @ own)
            within = inside(points, photo.surface.shape, BORDER_PX)
            if not (within & ~clear).any():
                continue
            back = np.linalg.inv(homography)
            if not is_same_surface(photo.surface, sighting.photo.surface, back, points[within]):
                continue
            covered |= within
            width_px = width * zoom_at(homography @ own, outline.points[within].mean(axis=0))
            if _would_show(photo, sighting.photo, width_px):
                clear[within] |= ~photo.may_show(points[within])
    length = outline.steps.sum()
    if outline.steps[clear].sum() / length >= MIN_COVERED:
        return Visibility.ABSENT
    is_covered = outline.steps[covered].sum() / length >= MIN_COVERED
    return Visibility.UNCLEAR if is_covered else Visibility.UNSEEN


def _would_show(photo: Photo, finder: Photo, width_px: float) -> bool:
    """Tells whether `photo` would show a crack of this width that was found in `finder`.

    Another model may have other blind spots, so only a photo read by the same model counts.
    """
    blur = max(SAME_DETAIL * finder.surface.detail / photo.surface.detail, 1)
    least_px = max(VISIBLE_PX * blur**2, photo.finest_px)
    return photo.complete and photo.model == finder.model and width_px >= least_px
