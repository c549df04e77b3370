"""Compares a track's width and length between inspections, over the stretch that all saw."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crackfleet.assessment.absence import VISIBLE_PX
from crackfleet.assessment.baselines import Measure, TrackChanges
from crackfleet.matching.outlines import Outline

MIN_COMMON_PX, MIN_COMMON_SHARE = 30, 0.3
TRIM = 0.15  # the share cut from each end of the sorted widths, for pores, crossings and gaps
# A stretch this long is judged alone if it changed this many times more than the whole crack.
PART_PX, PART_MULTIPLE = 120, 1.3
PART_SHARE = 0.55  # it holds what changed by this share of the most
CLEAR_SHARE = 0.55  # of the mean error; the points with less are also judged alone
LENGTH_PX, LENGTH_SHARE = 12, 0.08  # one standard error of a length, in pixels and as a share
FAINT_SHARE = 0.25  # the error in a faint line's length, since it is found in pieces
MIN_OWN_POINTS = 8


class Series(NamedTuple):
    """A value and its standard error for each inspection, in the reference photo's pixels."""

    values: np.ndarray
    errors: np.ndarray

    def since(self, first: int) -> Series:
        return Series(self.values[first:], self.errors[first:])


class Widening(NamedTuple):
    """A crack's width over the years by one measure, as a mean over some of its points."""

    outlines: list[Outline]  # oldest first
    measure: Measure
    points: np.ndarray  # of the latest outline
    width: Series


def widenings(
    outlines: Sequence[Outline], changes: TrackChanges, measure: Measure
) -> list[Widening]:
    """Compares the latest outline with the earlier ones that share enough of its stretch.

    Returns the widening of that stretch, and then those of the parts that widened most and that are
    measured best, if they stand out. Without an earlier outline to compare with, the list is empty.
    """
    latest = outlines[-1]
    common, used = np.isfinite(latest.widths), {latest: np.zeros(len(latest.points))}
    for outline in outlines[-2::-1]:
        change = changes.between(latest, outline, measure, latest.points)
        both = common & np.isfinite(change) & (outline.nearest(latest.points, latest.reach) >= 0)
        least = MIN_COMMON_SHARE * latest.steps[common].sum() if len(used) > 1 else 0
        least = max(least, MIN_COMMON_PX * outline.pixels.min())
        if both.any() and latest.steps[both].sum() >= least:
            common, used = both, {outline: change} | used
    if len(used) < 2:
        return []
    offsets, index = np.array(list(used.values())), np.flatnonzero(common)
    part = _most_widened(-offsets[0, index], latest.steps[index] / latest.pixels[index].mean())

    def over(own: np.ndarray, luck: float = 1) -> Widening:
        widths = _trimmed_mean(latest.widths[own]) + np.array(
            [_trimmed_mean(one[own]) for one in offsets]
        )
        errors = changes.errors(list(used), measure, latest.points[own], luck)
        return Widening(list(used), measure, latest.points[own], Series(widths, errors))

    found = [over(index)]
    if part is not None:
        found.append(over(index[part], math.sqrt(1 + math.log(len(index) / len(part)))))
    errors = changes.errors_along(latest, measure, latest.points[index])
    clearest = index[errors < CLEAR_SHARE * errors.mean()]
    if (latest.steps / latest.pixels)[clearest].sum() >= PART_PX:
        found.append(over(clearest))
    return found


def lengths(outlines: Sequence[Outline]) -> Series:
    """Returns each outline's length within what all of them covered."""
    pixels = np.array([np.median(outline.pixels) for outline in outlines])
    values = np.array([_length(outline, outlines, pixels.max()) for outline in outlines])
    sure = all(outline.shown[0].crack.is_clear for outline in outlines)
    return Series(
        values, np.hypot(LENGTH_PX * pixels, (LENGTH_SHARE if sure else FAINT_SHARE) * values)
    )


def _most_widened(change: np.ndarray, steps_px: np.ndarray) -> np.ndarray | None:
    """Returns the indices of the stretch that widened most, or None if none stands out.

    One branch of a long crack may open while the rest stays, and a mean would hide it.
    """
    count = int(PART_PX / max(np.median(steps_px), 1)) | 1
    if len(change) < 1.5 * count:
        return None
    running = np.median(np.lib.stride_tricks.sliding_window_view(change, count), axis=1)
    if running.max() <= max(PART_MULTIPLE * _trimmed_mean(change), 0):
        return None
    return np.flatnonzero(running > PART_SHARE * running.max()) + count // 2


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
        if (
            own := counts & covered & ~shared
        ).sum() >= MIN_OWN_POINTS:  # it may have joined an old line
            covered[own] = ~other.may_show(outline, own)
    return float(outline.steps[counts & covered].sum())


def _trimmed_mean(values: np.ndarray) -> float:
    cut = int(TRIM * len(values))
    return float(np.sort(values)[cut : len(values) - cut].mean())
