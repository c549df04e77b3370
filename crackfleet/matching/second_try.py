"""Registers two photos whose corners did not match. It is slower, but spans more zoom and slant."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from crackfleet.geometry import inside, transform_points, zoom_at
from crackfleet.matching.descriptors import texture_of, to_photo
from crackfleet.matching.registration import (
    MAX_ZOOM,
    MIN_CORNERS,
    Fit,
    checked,
    fit_pairs,
    rough_fit,
)
from crackfleet.records import SurfaceDescriptor

# Of a texture's SIFT blobs, the largest are sought in the other texture.
BLOBS, SOUGHT_BLOBS = 3000, 700
RATIO, FAINTEST = 0.88, 0.025
AROUND_PX = 75  # of the texture
GRID, ROUNDS = 18, 3  # of the points that are then followed by optical flow


class _Blobs(NamedTuple):
    points: np.ndarray  # the largest blob's first
    vectors: np.ndarray  # (n, 128) descriptors of unit length


def register_thoroughly(
    first: SurfaceDescriptor, second: SurfaceDescriptor, spots: Sequence[np.ndarray] = ()
) -> np.ndarray | None:
    """Returns the homography from the first photo to the second, or None if they do not match.

    No homography fits all of a round pier, so at last it fits the area around each of the `spots`.
    """
    if min(len(_blobs(surface).points) for surface in (first, second)) < MIN_CORNERS:
        return None
    if (homography := _register(first, second, None)) is not None:
        return homography
    if (homography := _register(second, first, None)) is not None:
        return np.linalg.inv(homography)
    local = (_register(first, second, spot) for spot in spots)
    return next((homography for homography in local if homography is not None), None)


def _register(
    near: SurfaceDescriptor, far: SurfaceDescriptor, spot: np.ndarray | None
) -> np.ndarray | None:
    """Seeks the closer photo in the other: all of it, or the area around a spot."""
    textures, own = (texture_of(near), texture_of(far)), _blobs(near)
    here, there = to_photo(near, textures[0]), to_photo(far, textures[1])
    box, sought = np.array([(0, 0), textures[0].shape[::-1]]), np.arange(len(own.points))
    if spot is not None:
        box = transform_points(spot[None], np.linalg.inv(here)) + np.c_[[-AROUND_PX, AROUND_PX]]
        sought = np.flatnonzero(((own.points > box[0]) & (own.points < box[1])).all(axis=1))
    sought = sought[:SOUGHT_BLOBS]
    pairs = _like_blobs(_Blobs(own.points[sought], own.vectors[sought]), _blobs(far))
    fit = rough_fit(*pairs, slanted=spot is not None)
    for _ in range(ROUNDS):
        fit = fit and _followed(*textures, fit, box)
    return checked(near, far, fit, here, there, is_local=spot is not None)


@functools.lru_cache(24)
def _blobs(surface: SurfaceDescriptor) -> _Blobs:
    found, values = cv2.SIFT.create(BLOBS, contrastThreshold=FAINTEST).detectAndCompute(
        texture_of(surface), None
    )
    if not found:
        return _Blobs(np.zeros((0, 2)), np.zeros((0, 128)))
    order = np.argsort([-blob.size for blob in found], kind="stable")
    roots = np.sqrt(values / np.maximum(values.sum(axis=1, keepdims=True), 1))
    return _Blobs(np.array([blob.pt for blob in found], np.float32)[order], roots[order])


def _like_blobs(own: _Blobs, theirs: _Blobs) -> tuple[np.ndarray, np.ndarray]:
    """Pairs blobs with the other photo's that are clearly most alike, each once."""
    unlike = 1 - own.vectors @ theirs.vectors.T
    rows, nearest = np.arange(len(unlike)), unlike.argmin(axis=1)
    least, unlike[rows, nearest] = unlike[rows, nearest], 1
    clear = np.flatnonzero(least < RATIO**2 * unlike.min(axis=1))
    clear = clear[np.unique(theirs.points[nearest[clear], 0], return_index=True)[1]]
    return own.points[clear], theirs.points[nearest[clear]]


def _followed(near: np.ndarray, far: np.ndarray, fit: Fit, box: np.ndarray) -> Fit | None:
    """Lays one texture on the other, and fits again to how the grain within a box still moves."""
    zoom = zoom_at(fit.homography, fit.points.mean(axis=0))
    if not 1 / MAX_ZOOM < zoom < 2:
        return None
    start = np.stack(np.meshgrid(*np.linspace(box[0], box[1], GRID + 2)[1:-1].T), axis=-1).reshape(
        -1, 2
    )
    start = start[inside(start, near.shape)]
    expected = transform_points(start, fit.homography).astype(np.float32)
    if (shown := inside(expected, far.shape)).sum() < MIN_CORNERS:
        return None
    smooth = cv2.GaussianBlur(near, (0, 0), 0.5 / zoom)
    laid = cv2.warpPerspective(smooth, fit.homography, far.shape[::-1], borderValue=128)
    found, is_found, _ = cv2.calcOpticalFlowPyrLK(
        _grain(laid),
        _grain(far),
        expected[shown],
        expected[shown].copy(),
        winSize=(21, 21),
        maxLevel=1,
    )
    kept = is_found[:, 0] > 0
    return fit_pairs(start[shown][kept], found[kept], 1.0)


def _grain(texture: np.ndarray) -> np.ndarray:
    relief = cv2.subtract(
        cv2.blur(texture, (2, 2), anchor=(0, 0)), cv2.blur(texture, (13, 13)), dtype=cv2.CV_32F
    )
    return cv2.convertScaleAbs(
        (relief / (cv2.blur(abs(relief), (21, 21)) + 1)).clip(-4), alpha=32, beta=128
    )
