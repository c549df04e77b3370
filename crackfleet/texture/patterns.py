"""Computes local binary patterns (LBP), and their histograms on 250 patches of an image."""

import numpy as np

from crackfleet.texture.images import SIDE_PX

CODES = 256
PATCH_PX = 26
# The 98 x 98 pixels that have eight neighbours hold exactly a 13 x 13 and a 9 x 9 grid of these
# patches. That makes 250, and looks the same from every side.
_GRIDS = [range(0, SIDE_PX - 1 - PATCH_PX, step) for step in (6, 9)]
CORNERS = np.array([(top, left) for starts in _GRIDS for top in starts for left in starts])
_NEIGHBOURS = ((0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0))  # clockwise
_FIRST_BINS = (np.arange(len(CORNERS)) * CODES)[:, None, None]


def codes(images: np.ndarray) -> np.ndarray:
    """Maps (n, h, w) to (n, h - 2, w - 2) uint8. Bit i is set where neighbour i is no darker."""
    centre = images[:, 1:-1, 1:-1]
    _, height, width = centre.shape
    result = np.zeros(centre.shape, np.uint8)
    for bit, (top, left) in enumerate(_NEIGHBOURS):
        neighbour = images[:, top : top + height, left : left + width]
        result += (neighbour >= centre).view(np.uint8) * np.uint8(1 << bit)
    return result


def patch_histograms(images: np.ndarray) -> np.ndarray:
    """Maps (n, 100, 100) uint8 images to (n, 250, 256) uint16 counts of their patterns."""
    histograms = np.empty((len(images), len(CORNERS), CODES), np.uint16)
    for own, out in zip(codes(images), histograms, strict=True):
        patches = np.lib.stride_tricks.sliding_window_view(own, (PATCH_PX, PATCH_PX))
        bins = patches[tuple(CORNERS.T)] + _FIRST_BINS
        out.ravel()[:] = np.bincount(bins.ravel(), minlength=out.size)
    return histograms
