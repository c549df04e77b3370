"""Reduces the widths along a crack to the two that are reported: the median and the widest."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import rank_filter

from crackfleet.geometry import path_length

# A stretch is the longer of a length and a number of widths.
SUSTAINED_PX, SUSTAINED_WIDTHS = 48, 7
LONG_PX, LONG_WIDTHS = 120, 18
# A short stretch counts in full up to the first of these multiples of the widest long one. From the
# second on it is a chip off the crack's lip, and in between its weight falls without a jump.
FULL_RATIO, CHIP_RATIO = 1.2, 1.8
UNSEEN_SHARE = 0.9  # of the median; it is less, so that a measured stretch wins a tie


class Widths(NamedTuple):
    """These are a crack's reported widths, and the place where it is widest."""

    median_px: float
    widest_px: float
    spot: tuple[float, ...]  # x, y of the middle of the widest stretch


class _MeasuredBranch(NamedTuple):
    points: np.ndarray
    widths: np.ndarray  # NaN where there is none
    spacing_px: float


class _Stretch(NamedTuple):
    width_px: float
    middle: tuple[float, ...]


def width_figures(paths: list[np.ndarray], widths: list[np.ndarray]) -> Widths:
    """Returns the median and the widest sustained width. At least one width must not be NaN."""
    branches = [
        _MeasuredBranch(path, own, max(path_length(path) / (len(path) - 1), 1))
        for path, own in zip(paths, widths, strict=True)
        if np.isfinite(own).any()
    ]
    every = np.concatenate([branch.widths for branch in branches])
    order = np.argsort(every)[: np.isfinite(every).sum()]
    steps = np.concatenate([np.full(len(branch.widths), branch.spacing_px) for branch in branches])
    along = steps[order].cumsum()
    median = float(every[order[np.searchsorted(along, along[-1] / 2)]])
    short = max(_sustained(branch, median, SUSTAINED_PX, SUSTAINED_WIDTHS) for branch in branches)
    long = max(_sustained(branch, median, LONG_PX, LONG_WIDTHS) for branch in branches)
    long_px = max(long.width_px, median, 1e-3)
    ratio = short.width_px / long_px
    gain = float(np.interp(ratio, (1, FULL_RATIO, CHIP_RATIO), (1, FULL_RATIO, 1)))
    is_chip = ratio > (FULL_RATIO + CHIP_RATIO) / 2 and long.width_px >= median
    return Widths(median, gain * long_px, (long if is_chip else short).middle)


def _sustained(
    branch: _MeasuredBranch, median_px: float, least_px: float, slenderness: float
) -> _Stretch:
    """Finds the greatest width held over two thirds of a stretch, so that no pore sets a state.

    The stretch must be `slenderness` times as long as it is wide, so a short branch holds little.
    A point without a width counts as the median, so that scattered wide ones make no stretch.
    """
    best, stretch_px, width_px = _Stretch(0.0, ()), float(least_px), np.inf
    seen = np.flatnonzero(np.isfinite(branch.widths))
    widths = np.nan_to_num(branch.widths, nan=UNSEEN_SHARE * median_px)
    while True:
        count = min(int(stretch_px / branch.spacing_px) | 1, len(branch.widths))
        held = rank_filter(widths, count // 3, count)[count // 2 :]
        held = held[: len(branch.widths) - count + 1]
        firsts = np.flatnonzero(held == held.max())
        at = seen[abs(seen - firsts[len(firsts) // 2] - count // 2).argmin()]
        middle = tuple(branch.points[at].tolist())
        length_px = min(stretch_px, len(branch.widths) * branch.spacing_px)
        # Only rounding could let a longer stretch hold more, and the result would then jump.
        width_px = min(width_px, float(held.max()) * min(length_px / least_px, 1))
        best = max(best, _Stretch(min(width_px, length_px / slenderness), middle))
        if width_px * slenderness <= length_px or count == len(branch.widths):
            return best
        stretch_px *= 1.1
