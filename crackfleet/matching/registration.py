"""Decides whether two photos show the same concrete, and finds the homography between them."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree

from crackfleet.geometry import is_plausible, transform_points
from crackfleet.matching.descriptors import Corners, corners_of, to_photo
from crackfleet.matching.textures import is_same_surface
from crackfleet.records import SurfaceDescriptor

MIN_ROUGH_CORNERS, MIN_CORNERS, AMPLE_CORNERS = 4, 12, 80  # that agree on a fit
GUIDED_PX, GUIDED_BITS = 6.0, 72
RATIO = 0.85  # of the distance to the second best corner, that the best must stay under
FIT_PX = 3.0  # a corner agrees with a fit if it lands this close
MAX_ZOOM = 6.0


class Fit(NamedTuple):
    """A homography between two photos' copies."""

    homography: np.ndarray
    points: np.ndarray  # of the first photo, that agree


def register(first: SurfaceDescriptor, second: SurfaceDescriptor) -> np.ndarray | None:
    """Returns the homography from the first photo to the second, or None if they do not match."""
    own, theirs = corners_of(first), corners_of(second)
    if min(len(own.points), len(theirs.points)) < MIN_CORNERS:
        return None
    start, end = _likely_pairs(own, theirs, 0)
    fit = fit_pairs(start, end)
    if not fit or len(fit.points) < AMPLE_CORNERS:  # with much overlap, half the corners are enough
        more_start, more_end = _likely_pairs(own, theirs, 1)
        start, end = np.concatenate([start, more_start]), np.concatenate([end, more_end])
        fit = fit_pairs(start, end) or rough_fit(start, end)
    for _ in range(2):
        if fit and len(fit.points) < AMPLE_CORNERS:
            fit = fit_pairs(*_guided(own, theirs, fit.homography))
    return checked(first, second, fit, to_photo(first), to_photo(second))


def checked(
    first: SurfaceDescriptor,
    second: SurfaceDescriptor,
    fit: Fit | None,
    here: np.ndarray,
    there: np.ndarray,
    is_local: bool = False,
) -> np.ndarray | None:
    """Returns a fit between two copies as one between their photos, if the grain bears it out."""
    if not fit:
        return None
    if not is_plausible(fit.homography, fit.points.min(axis=0), fit.points.max(axis=0), MAX_ZOOM):
        return None
    homography = there @ fit.homography @ np.linalg.inv(here)
    points = transform_points(fit.points, here)
    return (
        homography if is_same_surface(first, second, homography, points, alone=is_local) else None
    )


def _likely_pairs(own: Corners, theirs: Corners, first: int) -> tuple[np.ndarray, np.ndarray]:
    """Pairs every second corner from `first` with the other photo's that is clearly most alike."""
    distances, nearest = cv2.batchDistance(
        own.bits[first::2], theirs.bits, cv2.CV_32S, normType=cv2.NORM_HAMMING, K=2
    )
    clear = np.flatnonzero(distances[:, 0] < RATIO * distances[:, 1])
    return own.points[first::2][clear], theirs.points[nearest[clear, 0]]


def fit_pairs(start: np.ndarray, end: np.ndarray, within_px: float = FIT_PX) -> Fit | None:
    if len(start) < MIN_CORNERS:
        return None
    homography, agree = cv2.findHomography(start, end, cv2.USAC_DEFAULT, within_px, maxIters=2000)
    if homography is None or np.count_nonzero(agree) < MIN_CORNERS:
        return None
    held = start[agree.ravel() > 0]
    return Fit(homography / (np.append(held.mean(axis=0), 1) @ homography[2]), held)


def rough_fit(start: np.ndarray, end: np.ndarray, slanted: bool = False) -> Fit | None:
    """Fits only a shift, turn and zoom: all that a much closer photo or narrow overlap allows.

    If `slanted`, it fits a stretch and a shear too, and needs more pairs for that.
    """
    least = MIN_ROUGH_CORNERS + 3 * slanted
    if len(start) < least:
        return None
    estimate = cv2.estimateAffine2D if slanted else cv2.estimateAffinePartial2D
    affine, agree = estimate(start, end, None, cv2.RANSAC, FIT_PX if slanted else GUIDED_PX, 1000)
    if affine is None or np.count_nonzero(agree) < least:
        return None
    return Fit(np.vstack([affine, (0, 0, 1)]), start[agree.ravel() > 0])


def _guided(own: Corners, theirs: Corners, homography: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns pairs of corners that are fairly alike and lie about where the homography says."""
    expected = KDTree(np.nan_to_num(transform_points(own.points, homography), nan=-1e6))
    near = expected.sparse_distance_matrix(KDTree(theirs.points), GUIDED_PX, output_type="ndarray")
    bits_apart = np.bitwise_count(own.bits[near["i"]] ^ theirs.bits[near["j"]]).sum(axis=1)
    alike = near[bits_apart <= GUIDED_BITS]
    return own.points[alike["i"]], theirs.points[alike["j"]]
