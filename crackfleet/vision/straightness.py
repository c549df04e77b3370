"""Formwork lines, joints and wires follow a ruler. Cracks wander, even those along a bar."""

import cv2
import numpy as np

WINDOW = 64  # points, so 128 px on a thin line and more on a wide one
MIN_POINTS = 40
MAX_WANDER = 0.27  # root mean square distance from a straight line, in point spacings
RULED_SHARE = 0.7


def is_ruled(points: np.ndarray, spacing_px: float) -> bool:
    """Whether most of the windows along (n, 2) evenly spaced points are straight."""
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
