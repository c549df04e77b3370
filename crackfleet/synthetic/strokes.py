"""Generates curves, and computes their exact coverage of a pixel grid."""

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import KDTree

STEP_PX = 0.25  # between the points of a curve


def wobble(rng: np.random.Generator, count: int, wavelength_px: float) -> np.ndarray:
    """Returns (count,) smooth noise of unit deviation along a curve."""
    stride = wavelength_px / STEP_PX / 4
    knots = gaussian_filter1d(rng.normal(size=int(count / stride) + 8), 1.0) * 1.9
    return np.interp(np.arange(count) / stride + 3, np.arange(len(knots)), knots)


def curve(middle: np.ndarray, headings: np.ndarray) -> np.ndarray:
    """Returns the (n, 2) x, y of the curve that follows `headings` (radians) through `middle`."""
    points = np.cumsum(np.stack([np.cos(headings), np.sin(headings)], axis=1), axis=0) * STEP_PX
    return points - points[len(points) // 2] + middle


def crack_path(
    rng: np.random.Generator,
    middle: tuple[float, float] | np.ndarray,
    heading: float,
    length_px: float,
    roughness: float = 0.3,
    grain_px: float = 14.0,
) -> np.ndarray:
    """Returns the (n, 2) x, y of a path that wanders at three scales, down to `grain_px`."""
    count = int(length_px / STEP_PX)
    headings = heading + min(roughness, 0.25) * wobble(rng, count, grain_px * 16)
    headings += roughness * (wobble(rng, count, grain_px * 4) + wobble(rng, count, grain_px))
    return curve(np.array(middle), headings)


def angular(rng: np.random.Generator, path: np.ndarray, leg_px: float) -> np.ndarray:
    """Returns the path as straight legs of about this length, with a corner between each two."""
    steps = np.arange(len(path))
    corners = np.union1d(rng.choice(steps, int(len(path) * STEP_PX / leg_px)), steps[[0, -1]])
    moved = path[corners] + rng.normal(0, leg_px / 12, (len(corners), 2))
    return np.column_stack([np.interp(steps, corners, axis) for axis in moved.T])


def coverage(
    shape: tuple[int, ...],
    points: np.ndarray,
    width_px: np.ndarray | float,
    strength: np.ndarray | float = 1.0,
) -> np.ndarray:
    """Returns the share of each pixel that a stroke covers, times `strength`.

    Across the stroke the shares add up to its width, also below one pixel.
    """
    widths = np.broadcast_to(width_px, len(points))
    near = np.zeros(shape, np.uint8)
    cv2.polylines(near, [points[::4].round().astype(np.int32)], False, 1, int(widths.max()) + 5)
    rows, columns = np.nonzero(near)
    distance, nearest = KDTree(points).query(np.stack([columns, rows], axis=1))
    half = widths[nearest] / 2
    covered = np.clip(np.minimum(distance + 0.5, half) - np.maximum(distance - 0.5, -half), 0, 1)
    result = np.zeros(shape, np.float32)
    result[rows, columns] = covered * np.broadcast_to(strength, len(points))[nearest]
    return result


def blur(image: np.ndarray, sigma_px: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma_px)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())
