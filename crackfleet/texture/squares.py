"""Cuts the squares of a photo in which the texture model is shown a crack."""

import cv2
import numpy as np

from crackfleet.geometry import branches, spaced_along
from crackfleet.records import Crack
from crackfleet.texture.images import squares

SIDE_PX, SIDE_WIDTHS = 128, 12  # a view is the larger of these
MOST_VIEWS = 3


def views(grey: np.ndarray, crack: Crack, side_px: int) -> np.ndarray:
    """Returns (n, side, side) uint8 squares along the main branch, each centred on the crack."""
    span_px = int(max(SIDE_PX, SIDE_WIDTHS * crack.width_px))
    count = int(np.clip(crack.length_px // span_px, 1, MOST_VIEWS))
    middles = spaced_along(branches(crack.centreline)[0], count)
    return squares((_around(grey, middle, span_px) for middle in middles), side_px)


def _around(grey: np.ndarray, middle: np.ndarray, span_px: int) -> np.ndarray:
    shift = np.column_stack([np.eye(2), (span_px / 2 - middle).round()])
    size = span_px, span_px
    return cv2.warpAffine(grey, shift, size, flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT)
