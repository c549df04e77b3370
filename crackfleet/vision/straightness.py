"""Tells cracks from formwork lines, joints and wires, which are ruler-straight.

Cracks wander, even those that run along a reinforcing bar.
"""

import math

import cv2
import numpy as np

from crackfleet.geometry import inside

WINDOW = 64  # points, so 128 px on a thin line and more on a wide one
MIN_POINTS = 40
MAX_WANDER = 0.27  # root mean square distance from a straight line, in point spacings
RULED_SHARE = 0.7
JOINT_WIDTHS = 2.5  # a joint that a crack runs into is at least this many times as wide
RAGGED = 1.5  # such a joint may wander this many times as much as other ruled lines
BEND_POINTS = 6  # skipped at each end, where the line turns from the crack into the joint
BEYOND_PX, BEYOND_WIDTHS = 128, 14  # a line is followed for the longer of these past each end
DARK_SHARE = 0.9


def is_ruled(points: np.ndarray, spacing_px: float) -> bool:
    """Tells whether most of the windows along (n, 2) evenly spaced points are straight."""
    if len(points) < MIN_POINTS:
        return False
    window = min(WINDOW, len(points))
    x, y = (points - points[0]).astype(float).T
    moments = cv2.blur(np.array([x, y, x * x, y * y, x * y]), (window, 1), anchor=(0, 0))
    mean_x, mean_y, xx, yy, xy = moments[:, : len(points) - window + 1]
    xx, yy, xy = xx - mean_x**2, yy - mean_y**2, xy - mean_x * mean_y
    across = (xx + yy) / 2 - np.hypot((xx - yy) / 2, xy)  # the smaller principal variance
    allowed = MAX_WANDER * spacing_px * window / WINDOW
    return bool(np.mean(across < allowed**2) >= RULED_SHARE)


def off_joints(
    points: np.ndarray, widths: np.ndarray, spacing_px: float, crack_width_px: float
) -> list[slice]:
    """Returns the parts of a branch that do not run along a joint.

    A crack may run into a joint, whose width is not the crack's. Such a stretch is ruler-straight
    and far wider than the crack.
    """
    wide = np.nan_to_num(widths[:, None]) > JOINT_WIDTHS * crack_width_px
    own = np.ones(len(points), bool)
    for run in _runs(cv2.blur(wide.astype(np.float32), (1, 9))[:, 0] > 0.3):
        own[run] = not is_ruled(points[run][BEND_POINTS:-BEND_POINTS], RAGGED * spacing_px)
    return [run for run in _runs(own) if own.all() or run.stop - run.start > BEND_POINTS]


def _runs(flags: np.ndarray) -> list[slice]:
    ends = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return list(map(slice, ends[::2], ends[1::2], strict=True))


def is_piece_of_ruled(grey: np.ndarray, points: np.ndarray, width_px: float) -> bool:
    """Tells whether the dark line runs on dead straight past the ends of these points.

    The network may take only a rough stretch of a joint for a crack, too short for `is_ruled`.
    """
    middle = points.mean(axis=0)
    variances, axes = np.linalg.eigh(np.cov((points - middle).T))
    if variances[0] > (0.5 + 0.1 * width_px) ** 2:
        return False
    half_px, beyond_px = math.sqrt(3 * variances[1]), max(BEYOND_PX, BEYOND_WIDTHS * width_px)
    beyond = half_px + np.linspace(0, beyond_px, 32)
    along = np.concatenate([np.linspace(-half_px, half_px, 16), beyond, -beyond])
    slopes = np.linspace(-1, 1, 15)[:, None] * (1 + 0.15 * width_px) / half_px
    across = slopes * along + np.array([0, -1, 1])[:, None, None] * (width_px + 3)
    spots = middle + along[:, None] * axes[:, 1] + across[..., None] * axes[:, 0]
    spots = spots.astype(np.float32)
    values = cv2.remap(grey, spots.reshape(-1, len(along), 2), None, cv2.INTER_LINEAR)
    line, left, right = values.reshape(across.shape).astype(float)
    darkness = 1 - line / np.maximum(np.minimum(left, right), 1)
    shown = inside(spots[0, len(slopes) // 2, 16:], grey.shape, width_px + 3)
    if np.count_nonzero(shown) < len(beyond):
        return False
    dark = darkness[:, 16:][:, shown] > max(np.median(darkness[:, :16]), 0.1) / 2
    return bool(dark.mean(axis=1).max() >= DARK_SHARE)
