"""Decides whether two photos show the same concrete, and finds the homography between them."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree

from crackfleet.geometry import is_plausible, transform_points, zoom_at
from crackfleet.matching.descriptors import TEXTURE_PX, Corners, corners_of, texture_of, to_photo
from crackfleet.records import SurfaceDescriptor

MIN_ROUGH_CORNERS, MIN_CORNERS, AMPLE_CORNERS = 4, 12, 80  # that agree on a fit
GUIDED_PX, GUIDED_BITS = 6.0, 72
RATIO = 0.85  # of the distance to the second best corner, that the best must stay under
FIT_PX = 3.0  # a corner agrees with a fit if it lands this close
MAX_ZOOM = 4.0
# Look-alike piers share joints, bolts and lettering, but not the grain between them. Chance gives
# an agreement of 0, and two views of one surface 0.5 to 0.8.
MIN_AGREEMENT = 0.3
CELL_PX, MIN_CELLS = 12, 60  # of the stored texture; cells overlap by half
# Of the photo's side, compared around the points. Two cracks of like shape agree along themselves,
# and a repair changes a strip, but something in the way changes more.
SURROUNDINGS = 0.1
# Around one part of a crack less is compared, but more than the blot that it makes in a texture.
CLOSE_SURROUNDINGS, BLOT_WIDTHS, MIN_CLOSE_CELLS = 0.05, 3, 8


class _Fit(NamedTuple):
    homography: np.ndarray
    points: np.ndarray  # of the first photo, that agree


def register(first: SurfaceDescriptor, second: SurfaceDescriptor) -> np.ndarray | None:
    """Returns the homography from the first photo to the second, or None if they do not match."""
    own, theirs = corners_of(first), corners_of(second)
    if min(len(own.points), len(theirs.points)) < MIN_CORNERS:
        return None
    start, end = _likely_pairs(own, theirs, 0)
    fit = _fit(start, end)
    if not fit or len(fit.points) < AMPLE_CORNERS:  # with much overlap, half the corners are enough
        more_start, more_end = _likely_pairs(own, theirs, 1)
        start, end = np.concatenate([start, more_start]), np.concatenate([end, more_end])
        fit = _fit(start, end) or _rough_fit(start, end)
    for _ in range(2):
        if fit and len(fit.points) < AMPLE_CORNERS:
            fit = _fit(*_guided(own, theirs, fit.homography))
    if not fit:
        return None
    if not is_plausible(fit.homography, fit.points.min(axis=0), fit.points.max(axis=0), MAX_ZOOM):
        return None
    here, there = to_photo(first), to_photo(second)
    homography = there @ fit.homography @ np.linalg.inv(here)
    points = transform_points(fit.points, here)
    return homography if is_same_surface(first, second, homography, points) else None


def _likely_pairs(own: Corners, theirs: Corners, first: int) -> tuple[np.ndarray, np.ndarray]:
    """Pairs every second corner from `first` with the other photo's that is clearly most alike."""
    distances, nearest = cv2.batchDistance(
        own.bits[first::2], theirs.bits, cv2.CV_32S, normType=cv2.NORM_HAMMING, K=2
    )
    clear = np.flatnonzero(distances[:, 0] < RATIO * distances[:, 1])
    return own.points[first::2][clear], theirs.points[nearest[clear, 0]]


def _fit(start: np.ndarray, end: np.ndarray) -> _Fit | None:
    if len(start) < MIN_CORNERS:
        return None
    homography, agree = cv2.findHomography(start, end, cv2.USAC_DEFAULT, FIT_PX, maxIters=2000)
    if homography is None or np.count_nonzero(agree) < MIN_CORNERS:
        return None
    held = start[agree.ravel() > 0]
    return _Fit(homography / (np.append(held.mean(axis=0), 1) @ homography[2]), held)


def _rough_fit(start: np.ndarray, end: np.ndarray) -> _Fit | None:
    """Fits only a shift, turn and zoom: all that a much closer photo or narrow overlap allows."""
    if len(start) < MIN_ROUGH_CORNERS:
        return None
    similarity, agree = cv2.estimateAffinePartial2D(start, end, None, cv2.RANSAC, GUIDED_PX, 1000)
    if similarity is None or np.count_nonzero(agree) < MIN_ROUGH_CORNERS:
        return None
    return _Fit(np.vstack([similarity, (0, 0, 1)]), start[agree.ravel() > 0])


def _guided(own: Corners, theirs: Corners, homography: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns pairs of corners that are fairly alike and lie about where the homography says."""
    expected = KDTree(np.nan_to_num(transform_points(own.points, homography), nan=-1e6))
    near = expected.sparse_distance_matrix(KDTree(theirs.points), GUIDED_PX, output_type="ndarray")
    bits_apart = np.bitwise_count(own.bits[near["i"]] ^ theirs.bits[near["j"]]).sum(axis=1)
    alike = near[bits_apart <= GUIDED_BITS]
    return own.points[alike["i"]], theirs.points[alike["j"]]


def is_same_surface(
    first: SurfaceDescriptor,
    second: SurfaceDescriptor,
    homography: np.ndarray,
    points: np.ndarray,
    crack_px: float | None = None,
) -> bool:
    """Returns whether the grain agrees in most of the area around `points` of the first photo.

    Given the width of a crack at the points, the area is kept close to it, so that a small thing
    in the way is noticed.
    """
    here, there = to_photo(first, TEXTURE_PX), to_photo(second, TEXTURE_PX)
    across = np.linalg.solve(there, homography @ here)
    points = transform_points(points, np.linalg.inv(here))
    coarse, fine = texture_of(first), texture_of(second)
    if zoom_at(across, points.mean(axis=0)) < 1:  # compare in the coarser of the two
        across, points = np.linalg.inv(across), transform_points(points, across)
        coarse, fine = fine, coarse
    zoom, size = zoom_at(across, points.mean(axis=0)), coarse.shape[::-1]
    if not math.isfinite(zoom):
        return False
    reach, least = SURROUNDINGS, MIN_CELLS
    if crack_px:
        reach = CLOSE_SURROUNDINGS / zoom + BLOT_WIDTHS * crack_px / max(first.shape)
        least = MIN_CLOSE_CELLS
    if zoom > 1.3:
        fine = cv2.GaussianBlur(fine, (0, 0), 0.4 * zoom)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    laid = cv2.warpPerspective(np.maximum(fine, 1), across, size, flags=flags)
    area, hull = np.zeros(coarse.shape, np.uint8), cv2.convexHull(points.round().astype(np.int32))
    cv2.fillConvexPoly(area, hull, 1)
    cv2.polylines(area, [hull], True, 1, round(2 * reach * max(size)))
    area[cv2.erode(laid, np.ones((7, 7), np.uint8)) == 0] = 0
    signs = [cv2.blur(image, (2, 2)) > cv2.blur(image, (8, 8)) for image in (coarse, laid)]
    counts, alike = _cell_sums(area), _cell_sums(area & (signs[0] == signs[1]))
    full = counts > CELL_PX**2 / 2
    agreement = 2 * (alike[full] / counts[full]) - 1
    return bool(full.sum() >= least and np.quantile(agreement, 0.35) >= MIN_AGREEMENT)


def _cell_sums(mask: np.ndarray) -> np.ndarray:
    sums = cv2.boxFilter(mask, cv2.CV_16U, (CELL_PX, CELL_PX), normalize=False)
    return sums[:: CELL_PX // 2, :: CELL_PX // 2]


def has_line(surface: SurfaceDescriptor, points: np.ndarray) -> bool:
    """Returns whether even the small stored texture shows a dark or a pale line along `points`.

    The segmenter may have missed a crack, and one that efflorescence has filled is white.
    """
    texture = texture_of(surface)
    relief = cv2.subtract(texture, cv2.blur(texture, (9, 9)), dtype=cv2.CV_16S)
    at = transform_points(points, np.linalg.inv(to_photo(surface, TEXTURE_PX)))
    x, y = at.round().astype(int).clip(0, np.array(texture.shape[::-1]) - 1).T
    broad = cv2.subtract(cv2.blur(texture, (3, 3)), cv2.blur(texture, (31, 31)), dtype=cv2.CV_16S)
    thin = (cv2.erode(own, np.ones((3, 3), np.uint8)) for own in (relief, -relief))
    views = *thin, broad, -broad
    return any(np.median(own[y, x]) < np.quantile(own[::4, ::4], 0.08) for own in views)
