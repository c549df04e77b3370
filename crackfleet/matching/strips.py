"""Cuts the same stretch of a crack out of two photos' crops, as two strips in one frame."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree

from crackfleet.geometry import path_length, pixel_sizes, transform_points, translation, vertices
from crackfleet.matching.crops import OpenCrop
from crackfleet.matching.outlines import TOLERANCE_PX
from crackfleet.matching.registration import MAX_ZOOM
from crackfleet.records import Crack
from crackfleet.vision.stretches import runs

# These are in the strips' pixels, which are those of the coarser photo.
STRETCH_PX, SHORTEST_PX, SIDE_PX = 176, 30, 52
MOST_STRETCHES = 16  # of one pair, spread evenly along the crack
ALIASING_STEP = 1.2
GAP_POINTS = 5  # a shorter gap in what both photos show does not end a stretch


class Strip(NamedTuple):
    """One photo's view of a stretch, which runs from left to right."""

    grey: np.ndarray  # float32
    shown: np.ndarray  # 1 where the crop holds the pixel
    line: np.ndarray  # (n, 2) x, y of the crack; both strips have a point for each place
    width_px: float  # that few parts of the stretch exceed


class StripPair(NamedTuple):
    """Two photos' strips of one stretch."""

    earlier: Strip
    later: Strip
    to_later: np.ndarray  # the homography from the strips to the later photo

    @property
    def pixel_px(self) -> float:
        """Returns the side of a strip's pixel, in the later photo's."""
        return float(np.hypot(*self.to_later[0, :2]))


def strip_pairs(
    earlier: tuple[OpenCrop, Crack], later: tuple[OpenCrop, Crack], to_earlier: np.ndarray
) -> Iterator[StripPair]:
    """Yields the strips of each stretch along which both photos found the crack."""
    own, theirs = vertices(later[1]), vertices(earlier[1])
    zooms = pixel_sizes(own[0], to_earlier)[1]
    if not np.isfinite(zooms).any():
        return
    pixel_px = 1 / min(float(np.nanmedian(zooms)), 1)
    others = transform_points(np.concatenate(theirs[0]), np.linalg.inv(to_earlier))
    other_widths = np.concatenate(theirs[1]) / np.nanmedian(zooms)
    tree = KDTree(np.nan_to_num(others, nan=-1e9))
    reach_px = TOLERANCE_PX * pixel_px + later[1].width_px / 2
    stretches = [
        (path[part], widths[part])
        for path, widths in zip(*own, strict=True)
        for part in _parts(path / pixel_px, tree.query(path)[0] <= reach_px)
    ]
    count = min(len(stretches), MOST_STRETCHES)
    for number in np.linspace(0, len(stretches) - 1, count).round().astype(int):
        points, widths = stretches[number]
        nearest = tree.query(points)[1]
        if np.isnan(widths).all() or np.isnan(other_widths[nearest]).all():
            continue
        widths_px = [_usual(one) / pixel_px for one in (other_widths[nearest], widths)]
        to_later, size = _frame(points, pixel_px, SIDE_PX + max(widths_px) / 2)
        back = np.linalg.inv(to_later)
        first = _view(earlier[0], to_earlier @ to_later, size)
        second = _view(later[0], to_later, size)
        yield StripPair(
            Strip(*first, transform_points(others[nearest], back), widths_px[0]),
            Strip(*second, transform_points(points, back), widths_px[1]),
            to_later,
        )


def _usual(widths: np.ndarray) -> float:
    seen = np.sort(widths[np.isfinite(widths)])
    return float(seen[int(0.8 * len(seen))])


def _parts(path: np.ndarray, is_shared: np.ndarray) -> Iterator[np.ndarray]:
    """Splits each shared run of a branch into equal stretches, and yields their indices."""
    joined = cv2.morphologyEx(
        is_shared[:, None].astype(np.uint8), cv2.MORPH_CLOSE, np.ones((GAP_POINTS, 1))
    )
    for run in runs(joined[:, 0] > 0):
        if (length_px := path_length(path[run])) >= SHORTEST_PX:
            count = max(round(length_px / STRETCH_PX), 1)
            yield from np.array_split(np.arange(len(path))[run], count)


def _frame(points: np.ndarray, pixel_px: float, side: float) -> tuple[np.ndarray, tuple[int, int]]:
    """Returns the homography from a strip along these points to their photo, and its size."""
    away = points - points[0]
    farthest = away[np.hypot(*away.T).argmax()]  # not the last point, since a branch may be a loop
    x, y = farthest / np.hypot(*farthest)
    turn = np.diag([pixel_px, pixel_px, 1]) @ np.array([[x, -y, 0], [y, x, 0], [0, 0, 1]])
    laid = transform_points(points, np.linalg.inv(turn))
    corner = laid.min(axis=0) - (0, side)
    width, height = 4 * np.ceil((np.add(laid.max(axis=0), (1, side)) - corner) / 4).astype(int)
    return turn @ translation(corner), (int(width), int(height))


def _view(
    crop: OpenCrop, to_photo: np.ndarray, size: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """Returns a strip's grey values, and its mask of what the crop holds."""
    corners = np.nan_to_num(transform_points(np.indices((2, 2)).reshape(2, -1).T * size, to_photo))
    patch, kept, corner = crop.around(corners.mean(axis=0), np.ptp(corners, axis=0).max() / 2)
    grey: np.ndarray = patch.astype(np.float32)
    if (step := np.hypot(*(corners[1] - corners[0])) / size[1]) > ALIASING_STEP:
        grey = cv2.GaussianBlur(grey, (0, 0), 0.5 * np.sqrt(min(step, MAX_ZOOM) ** 2 - 1))
    to_patch, back = translation(-corner) @ to_photo, cv2.WARP_INVERSE_MAP
    flags = back | cv2.INTER_LINEAR
    grey = cv2.warpPerspective(grey, to_patch, size, None, flags, cv2.BORDER_REPLICATE)
    return grey, cv2.warpPerspective(kept, to_patch, size, None, back | cv2.INTER_NEAREST)
