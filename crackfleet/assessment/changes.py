"""Compares a track's width and length between inspections, over the stretch that all saw."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crackfleet.matching.outlines import Outline

MIN_COMMON_PX, MIN_COMMON_SHARE = 30, 0.3
TRIM = 0.15  # the share cut from each end of the sorted widths, for pores, crossings and gaps
# One standard error of a width averaged along a crack: in the photo's pixels, and as a share for
# the registration's scale and the change of light. A pale crack reads differently once it is
# resolved, so a photo that is coarser than the finest gets a share more for each doubling.
WIDTH_PX, WIDTH_SHARE, COARSER_SHARE = 0.15, 0.03, 0.1
# A stretch this long is judged alone if it changed this many times more than the whole crack.
PART_PX, PART_MULTIPLE = 120, 1.5
LENGTH_PX, LENGTH_SHARE = 12, 0.08  # one standard error of a length, in pixels and as a share
FAINT_SHARE = 0.25  # the error in a faint line's length, since it is found in pieces
MIN_OWN_POINTS = 8
VISIBLE_PX = 1.5  # a thinner stretch may be missed, so it is no evidence of lengthening


class Series(NamedTuple):
    """A value and its standard error for each inspection, in the reference photo's pixels."""

    values: np.ndarray
    errors: np.ndarray

    def since(self, first: int) -> Series:
        return Series(self.values[first:], self.errors[first:])


class Comparison(NamedTuple):
    """A track's widths and lengths at the inspections that can be compared."""

    outlines: list[Outline]  # oldest first
    width: Series
    part: Series | None  # the width of the stretch that widened most, if it stands out
    length: Series
    points: np.ndarray  # of the latest outline, at which `width` was taken
    part_points: np.ndarray  # those of `part`


def compare(outlines: Sequence[Outline]) -> Comparison | None:
    """Compares the latest outline with the earlier ones that share enough of its stretch.

    Returns None when no earlier one does.
    """
    latest = outlines[-1]
    common, used = np.isfinite(latest.widths), [(latest, np.arange(len(latest.points)))]
    for outline in outlines[-2::-1]:
        index = outline.nearest(latest.points, latest.reach)
        both = common & (index >= 0) & np.isfinite(outline.widths[index])
        least = MIN_COMMON_SHARE * latest.steps[common].sum() if len(used) > 1 else 0
        least = max(least, MIN_COMMON_PX * outline.pixels.min())
        if both.any() and latest.steps[both].sum() >= least:
            common = both
            used.insert(0, (outline, index))
    if len(used) < 2:
        return None
    widths = np.array([outline.widths[index[common]] for outline, index in used])
    pixels = np.array([outline.pixels[index[common]].mean() for outline, index in used])
    stretch = _most_widened(widths, latest.steps[common] / pixels[-1])
    compared = [outline for outline, _ in used]
    lengths = np.array([_length(outline, compared, pixels.max()) for outline in compared])
    sure = all(outline.shown[0].crack.is_clear for outline in compared)
    length_errors = np.hypot(LENGTH_PX * pixels, (LENGTH_SHARE if sure else FAINT_SHARE) * lengths)
    part = None if stretch is None else _widths(widths[:, stretch], pixels)
    series, points = (
        (_widths(widths, pixels), part, Series(lengths, length_errors)),
        latest.points[common],
    )
    return Comparison(compared, *series, points, points[:0] if stretch is None else points[stretch])


def _widths(widths: np.ndarray, pixels: np.ndarray) -> Series:
    """Returns each inspection's mean width and its error.

    `widths` has shape (inspections, points), and `pixels` is the size of each inspection's pixels.
    """
    means = np.array([_trimmed_mean(own) for own in widths])
    coarser = COARSER_SHARE * np.log2(pixels / pixels.min())
    return Series(means, np.hypot(WIDTH_PX * pixels, np.hypot(WIDTH_SHARE, coarser) * means))


def _most_widened(widths: np.ndarray, steps_px: np.ndarray) -> np.ndarray | None:
    """Returns the indices of the stretch that widened most, or None if none stands out.

    One branch of a long crack may open while the rest stays, and a mean would hide it.
    """
    count = int(PART_PX / max(np.median(steps_px), 1)) | 1
    change = widths[-1] - widths[0]
    if len(change) < 1.5 * count:
        return None
    running = np.median(np.lib.stride_tricks.sliding_window_view(change, count), axis=1)
    if running.max() <= max(PART_MULTIPLE * _trimmed_mean(change), 0):
        return None
    return np.flatnonzero(running > running.max() / PART_MULTIPLE) + count // 2


def _length(outline: Outline, compared: Sequence[Outline], coarsest_px: float) -> float:
    """Returns the outline's length, where every inspection covered it and could have shown it."""
    others = [other for other in compared if other is not outline]
    counts = outline.widths >= VISIBLE_PX * coarsest_px
    covered = np.ones(len(counts), bool)
    for other in others:
        covered &= other.covers(outline.points)
    for other in (other for other in (compared[0], compared[-1]) if other is not outline):
        shared = other.nearest(outline.points, outline.reach) >= 0
        counts |= shared
        if (own := covered & ~shared).sum() >= MIN_OWN_POINTS:  # it may have joined an old line
            covered[own] = ~other.may_show(outline.points[own])
    return float(outline.steps[counts & covered].sum())


def _trimmed_mean(values: np.ndarray) -> float:
    cut = int(TRIM * len(values))
    return float(np.sort(values)[cut : len(values) - cut].mean())
