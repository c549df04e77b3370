"""Compares two photos' stored textures: is the surface the same, and does it show a line?"""

import math

import cv2
import numpy as np

from crackfleet.geometry import transform_points, translation, zoom_at
from crackfleet.matching.descriptors import texture_of, to_photo
from crackfleet.records import SurfaceDescriptor

# Look-alike piers share joints, bolts and lettering, but not the grain between them. Chance gives
# an agreement of 0, and two views of one surface 0.5 to 0.8.
MIN_AGREEMENT = 0.3
WIDE_AGREEMENT, WIDE_CELLS = 0.22, 400  # over so many cells, chance comes nowhere near it
CELL_PX, MIN_CELLS = 12, 60  # of the stored texture; cells overlap by half
# Of the photo's side, compared around the points. Two cracks of like shape agree along themselves,
# and a repair changes a strip, but something in the way changes more.
SURROUNDINGS = 0.1
# Around one part of a crack less is compared, but more than the blot that it makes in a texture.
CLOSE_SURROUNDINGS, BLOT_WIDTHS, MIN_CLOSE_CELLS = 0.05, 3, 8
WHOLE_FROM_ZOOM = 2.2  # so much closer a photo covers too little of the other's halved texture
# These are in the pixels of the coarser texture: the length that is judged at once, how far from
# its place a line is sought, and how far from it the grain is sampled.
PIECE_PX, SLACK_PX, GRAIN_PX = 40, 2, 9
# A place is bare if nothing there has the first share of the line's strength, and if whatever has
# the second stands out from the grain by less than so many standard deviations.
FAINTER, FAINTEST, STANDS_OUT = 0.4, 0.12, 4
_SHIFTS = np.indices((2 * GRAIN_PX + 1,) * 2).reshape(2, -1).T - GRAIN_PX
_IS_NEAR = abs(_SHIFTS).max(axis=1) <= SLACK_PX


def is_same_surface(
    first: SurfaceDescriptor,
    second: SurfaceDescriptor,
    homography: np.ndarray,
    points: np.ndarray,
    crack_px: float | None = None,
    alone: bool = False,
) -> bool:
    """Returns whether the grain agrees in most of the area around `points` of the first photo.

    Given the width of a crack at the points, the area is kept close to it, so that a small thing
    in the way is noticed. With `alone`, it is only the area among the points.
    """
    sides = [
        max(surface.shape) / min(max(surface.shape), surface.side_px) for surface in (first, second)
    ]
    closer = zoom_at(homography, points.mean(axis=0)) * sides[0] / sides[1]
    coarse = texture_of(first, closer < WHOLE_FROM_ZOOM)
    fine = texture_of(second, closer > 1 / WHOLE_FROM_ZOOM)
    here, there = to_photo(first, coarse), to_photo(second, fine)
    across = np.linalg.solve(there, homography @ here)
    points = transform_points(points, np.linalg.inv(here))
    if zoom_at(across, points.mean(axis=0)) < 1:  # compare in the coarser of the two
        across, points = np.linalg.inv(across), transform_points(points, across)
        coarse, fine = fine, coarse
    zoom, size = zoom_at(across, points.mean(axis=0)), coarse.shape[::-1]
    if not math.isfinite(zoom):
        return False
    reach, least = 0 if alone else SURROUNDINGS, MIN_CELLS
    if crack_px:
        reach = CLOSE_SURROUNDINGS / zoom + BLOT_WIDTHS * crack_px / max(first.shape)
        least = MIN_CLOSE_CELLS
    if zoom > 1.3:
        fine = cv2.GaussianBlur(fine, (0, 0), 0.4 * zoom)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    laid = cv2.warpPerspective(np.maximum(fine, 1), across, size, flags=flags)
    area, hull = np.zeros(coarse.shape, np.uint8), cv2.convexHull(points.round().astype(np.int32))
    cv2.fillConvexPoly(area, hull, 1)
    cv2.polylines(area, [hull], True, 1, max(round(2 * reach * max(size)), 1))
    area[cv2.erode(laid, np.ones((7, 7), np.uint8)) == 0] = 0
    signs = [cv2.blur(image, (2, 2)) > cv2.blur(image, (8, 8)) for image in (coarse, laid)]
    counts, alike = _cell_sums(area), _cell_sums(area & (signs[0] == signs[1]))
    full = counts > CELL_PX**2 / 2
    agreement = 2 * (alike[full] / counts[full]) - 1
    needed = WIDE_AGREEMENT if full.sum() >= WIDE_CELLS else MIN_AGREEMENT
    return bool(full.sum() >= least and np.quantile(agreement, 0.35) >= needed)


def _cell_sums(mask: np.ndarray) -> np.ndarray:
    sums = cv2.boxFilter(mask, cv2.CV_16U, (CELL_PX, CELL_PX), normalize=False)
    return sums[:: CELL_PX // 2, :: CELL_PX // 2]


def may_have_line(
    finder: SurfaceDescriptor,
    other: SurfaceDescriptor,
    to_other: np.ndarray,
    points: np.ndarray,
    width_px: float,
) -> np.ndarray:
    """Returns the points of a line in `finder` at which `other` does not prove bare concrete.

    The segmenter may have missed a crack, and one that efflorescence has filled is white. A line
    that is too faint to show in its own photo's texture cannot be ruled out in another's.
    """
    views = [(texture_of(finder), np.eye(3)), (texture_of(other), to_other)]
    into = [
        np.linalg.solve(to_photo(s, t), h) for s, (t, h) in zip((finder, other), views, strict=True)
    ]
    zooms = [zoom_at(homography, points.mean(axis=0)) for homography in into]
    if not np.isfinite(zooms).all():
        return np.ones(len(points), bool)
    pixel_px = max(1 / min(zooms), width_px / 3)
    steps = np.minimum(np.hypot(*np.diff(points, axis=0, prepend=points[:1]).T) / pixel_px, 8)
    pieces = np.array_split(points, min(max(round(steps.sum() / PIECE_PX), 1), len(points)))
    lined = []
    for piece in pieces:
        own, theirs = (
            _darkness(t, h, piece, pixel_px) for (t, _), h in zip(views, into, strict=True)
        )
        strength, peak = own[_IS_NEAR].max(), abs(theirs[_IS_NEAR]).max()
        least = max(STANDS_OUT * 1.5 * np.median(abs(theirs)), FAINTEST * strength)
        lined.append(peak >= min(FAINTER * strength, least))
    return np.repeat(lined, [len(piece) for piece in pieces])


def _darkness(
    texture: np.ndarray, to_texture: np.ndarray, points: np.ndarray, pixel_px: float
) -> np.ndarray:
    """Returns how much darker a line is than what lies around it, at each of the `_SHIFTS`.

    It is seen in pixels that are each `pixel_px` of the points' own.
    """
    corner = points.min(axis=0) / pixel_px - 2 * GRAIN_PX
    at = (points / pixel_px - corner).round().astype(int)
    to_source = to_texture @ np.diag([pixel_px, pixel_px, 1]) @ translation(corner)
    fine = math.ceil(zoom_at(to_texture, points.mean(axis=0)) * pixel_px - 0.3)  # against aliasing
    size = (at.max(axis=0) + 2 * GRAIN_PX).tolist()
    to_source = (
        to_source @ np.diag([1 / fine, 1 / fine, 1]) @ translation(np.full(2, 0.5 - fine / 2))
    )
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    large = size[0] * fine, size[1] * fine
    view = cv2.warpPerspective(texture, to_source, large, None, flags, cv2.BORDER_REFLECT)
    view = cv2.resize(view.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    dark = cv2.blur(view, (11, 11)) - cv2.GaussianBlur(view, (3, 3), 0.6)
    x, y = (at[:: len(at) // 32 + 1, None] + _SHIFTS).T
    return np.median(dark[y, x], axis=1)
