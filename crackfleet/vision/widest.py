"""Reduces the widths along a crack to the two that are reported: the median and the widest."""

from typing import NamedTuple

import numpy as np

from crackfleet.geometry import path_length

SUSTAINED_PX, SUSTAINED_WIDTHS = 40, 6  # a stretch is the longer of these
# A stretch that is this many times wider than any of `LONG_WIDTHS` is a chip off the crack's lip.
CHIP_RATIO, LONG_WIDTHS = 1.5, 18


class Widths(NamedTuple):
    """These are a crack's reported widths, and the place where it is widest."""

    median_px: float
    widest_px: float
    spot: tuple[float, ...]  # x, y of the middle of the widest stretch


class _MeasuredBranch(NamedTuple):
    points: np.ndarray  # only those with a width
    widths: np.ndarray
    spacing_px: float


class _Stretch(NamedTuple):
    width_px: float
    middle: tuple[float, ...]


def width_figures(paths: list[np.ndarray], widths: list[np.ndarray]) -> Widths:
    """Returns the median and the widest sustained width. At least one width must not be NaN."""
    branches = [
        _MeasuredBranch(path[seen], own[seen], max(path_length(path) / (len(path) - 1), 1))
        for path, own in zip(paths, widths, strict=True)
        if (seen := np.isfinite(own)).any()
    ]
    every = np.concatenate([branch.widths for branch in branches])
    order = np.argsort(every)
    steps = np.concatenate([np.full(len(branch.widths), branch.spacing_px) for branch in branches])
    along = steps[order].cumsum()
    median = float(every[order[np.searchsorted(along, along[-1] / 2)]])
    widest = max(_sustained(branch, SUSTAINED_WIDTHS) for branch in branches)
    if widest.width_px > CHIP_RATIO * median:
        long = max(_sustained(branch, LONG_WIDTHS) for branch in branches)
        widest = long if widest.width_px > CHIP_RATIO * long.width_px else widest
    return Widths(median, max(median, widest.width_px), widest.middle)


def _sustained(branch: _MeasuredBranch, slenderness: float) -> _Stretch:
    """Finds the greatest width held over two thirds of a stretch, so that no pore sets a state.

    The stretch must be `slenderness` times as long as it is wide. Without one, the width is 0.
    """
    stretch_px = float(SUSTAINED_PX)
    while (count := int(stretch_px / branch.spacing_px) | 1) <= len(branch.widths):
        windows = np.lib.stride_tricks.sliding_window_view(branch.widths, count)
        held = np.partition(windows, count // 3, axis=1)[:, count // 3]
        if (width_px := float(held.max())) * slenderness <= stretch_px:
            firsts = np.flatnonzero(held == width_px)
            middle = branch.points[firsts[len(firsts) // 2] + count // 2]
            return _Stretch(width_px, tuple(middle.tolist()))
        stretch_px *= 1.25
    return _Stretch(0.0, tuple(branch.points[len(branch.points) // 2].tolist()))
