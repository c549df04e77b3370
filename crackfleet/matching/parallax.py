"""Bounds how far a crack's sides seem to move when one stands proud and the camera has moved."""

import math

import cv2
import numpy as np

from crackfleet.matching.apparent_width import Widths
from crackfleet.matching.opening import Movement

# A step's height is not known. These are its standard deviations, in widths of the crack, for any
# crack and for one that shows a step's face: a band that is wide, yet too pale for a gap.
USUAL_STEP, FACE_STEP = 0.15, 2.0
FACE_PX, FACE_DARKNESS = (3.5, 5.5), (0.45, 0.6)
HIGHEST_STEP_PX, LEAST_JUMP_PX = 20, 1
SHOWN_SHARE = 0.5  # a true opening widens the dark line by at least this share of it
SAME_WAY, OBLIQUE = math.cos(math.radians(12)), math.cos(math.radians(30))


def view_shifts(
    to_earlier: np.ndarray, shapes: tuple[tuple[int, int], tuple[int, int]], point: np.ndarray
) -> np.ndarray:
    """Returns (n, 2): how far a thing one pixel proud at a point of the later photo has shifted.

    A homography allows two positions of the camera, so there may be two rows. Each lens is taken
    to be as long as its photo is wide.
    """
    earlier, later = (
        np.array([[max(h, w), 0, w / 2], [0, max(h, w), h / 2], [0, 0, 1]]) for h, w in shapes
    )
    _, turns, moves, planes = cv2.decomposeHomographyMat(
        np.linalg.solve(earlier, to_earlier @ later), np.eye(3)
    )
    ray, shifts = np.linalg.solve(later, (*point, 1)), [np.zeros(2)]
    for turn, move, plane in zip(turns, moves, planes, strict=True):
        if (facing := plane[:, 0] @ ray) > 0.3:
            other_ray = ray / facing + turn.T @ move[:, 0]
            shifts.append((ray / facing - other_ray / (plane[:, 0] @ other_ray))[:2])
    return np.nan_to_num(shifts)


def parallax_px(shift_across: float, widths: Widths, moved: Movement | None = None) -> float:
    """Returns one standard error of a stretch's change, for a step between its sides."""
    is_face = np.interp(widths.wider, FACE_PX, (0, 1)) * np.interp(
        widths.darkness, FACE_DARKNESS, (1, 0)
    )
    error_px = float(max(USUAL_STEP, FACE_STEP * is_face)) * widths.wider * shift_across
    if not moved:
        return error_px
    shown_px = max(np.sign(moved.jump[1]) * np.array([0, widths.change, widths.toned]))
    unshown_px = abs(moved.jump[1]) - moved.error[1] - shown_px / SHOWN_SHARE
    return max(error_px, min(unshown_px, HIGHEST_STEP_PX * shift_across))


def follows_the_camera(jump: np.ndarray, across: np.ndarray, shifts: np.ndarray) -> bool:
    """Tells whether the sides moved askew to their crack, and just the way that a step would."""
    if (jump_px := np.hypot(*jump)) < LEAST_JUMP_PX:
        return False
    way, sizes = jump / jump_px, np.hypot(*shifts.T)
    could_be = (abs(shifts @ way) > SAME_WAY * sizes) & (HIGHEST_STEP_PX * sizes > jump_px)
    return bool(could_be.any() and abs(way @ across) < OBLIQUE * np.hypot(*across))
