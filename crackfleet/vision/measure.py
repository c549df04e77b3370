"""Measures the sub-pixel centrelines, lengths and widths of traced cracks."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import islice, pairwise
from typing import NamedTuple

import cv2
import numpy as np
import shapely

from crackfleet.geometry import inside, normals, path_length
from crackfleet.records import Crack
from crackfleet.vision import profiles
from crackfleet.vision.centrelines import Branch, Trace
from crackfleet.vision.widest import width_figures

SPACING_PX = 2.0  # between profiles on a thin crack
FINEST_STEP_PX = 0.5  # between the samples of a profile
REACH_IN_SAMPLES = 12  # the mask's half-width spans this many samples
ROWS_AVERAGED = 3
CHUNK_ROWS = 2048  # profiles read at once: enough to repay NumPy's overhead, and still in cache
SPECK_SHARE = 0.08  # of a wide crack's width; anything thinner under its mask is a speck
MIN_FLANK_PX = 2  # of surface on each side
ERROR_PX, ERROR_SHARE = 0.5, 0.12


class _SampledBranch(NamedTuple):
    points: np.ndarray  # (n, 2) float32 x, y
    step_px: np.ndarray  # (n,) between the samples of the profile at each point

    def part(self, own: slice) -> _SampledBranch:
        return _SampledBranch(self.points[own], self.step_px[own])


type _Measured = tuple[_SampledBranch, np.ndarray]  # a branch and its widths
type _Read = Callable[[np.ndarray, np.ndarray], np.ndarray]  # `profiles.centres` or `widths`


def measure(
    grey: np.ndarray, traces: Sequence[Trace], min_length_px: float, contrast: float = 1.0
) -> list[Crack]:
    """Returns a measured crack for each trace that has a dark line along most of its length.

    Until a crack is judged, its `confidence` is the `peak` of its trace. `contrast` is the photo's.
    """
    if not traces:
        return []
    lines = [_resampled(branch) for trace in traces for branch in trace.branches]
    shifts = _read_profiles(grey, lines, profiles.centres)
    lines = [_shifted(line, shift, grey.shape) for line, shift in zip(lines, shifts, strict=True)]
    widths = _read_profiles(grey, lines, partial(profiles.widths, contrast=contrast))
    trimmed = map(_trimmed, lines, widths, strict=True)
    measured = ((line, _within(line, own, grey.shape)) for line, own in trimmed)
    cracks = (_crack(islice(measured, len(trace.branches)), trace) for trace in traces)
    return [crack for crack in cracks if crack and crack.length_px >= min_length_px]


def widths_at(grey: np.ndarray, points: np.ndarray, reach_px: float) -> np.ndarray:
    """Returns the width at each point of a known line, which lies within `reach_px` of them."""
    step_px = np.full(len(points), max(reach_px / REACH_IN_SAMPLES, FINEST_STEP_PX), np.float32)
    line = _SampledBranch(points.astype(np.float32), step_px)
    return _read_profiles(grey, [line], profiles.widths)[0]


def _resampled(branch: Branch) -> _SampledBranch:
    along = np.concatenate([[0], np.hypot(*np.diff(branch.points, axis=0).T).cumsum()])
    spacing_px = max(SPACING_PX, _median(branch.reach_px) / 4)
    stops = np.linspace(0, along[-1], max(int(along[-1] / spacing_px), 2) + 1)
    columns = (*branch.points.T, branch.reach_px)
    table = np.array([np.interp(stops, along, column) for column in columns], np.float32).T
    step_px = np.maximum(_smooth(table[:, 2:], 4.0)[:, 0] / REACH_IN_SAMPLES, FINEST_STEP_PX)
    return _SampledBranch(_smooth(table[:, :2], 2.0), step_px)


def _shifted(line: _SampledBranch, shifts_px: np.ndarray, shape: tuple[int, ...]) -> _SampledBranch:
    steady = cv2.medianBlur(shifts_px.astype(np.float32)[:, None], 5)
    points = _smooth(line.points + steady * normals(line.points), 1.0)
    return line._replace(points=points.clip(0, np.array(shape[::-1], np.float32) - 1))


def _trimmed(line: _SampledBranch, widths: np.ndarray) -> _Measured:
    """Cuts off the ends that have no dark line, since a wide crack's mask runs on past them."""
    speck_px = SPECK_SHARE * _median(np.nan_to_num(widths)) * (line.step_px > 1)
    seen = np.flatnonzero(widths > speck_px)
    own = slice(seen[0], seen[-1] + 1) if len(seen) > 2 else slice(None)
    return line.part(own), widths[own]


def _within(line: _SampledBranch, widths: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Returns the widths, with NaN where the photo's edge cuts the crack lengthwise."""
    reach = normals(line.points) * (np.nan_to_num(widths)[:, None] / 2 + MIN_FLANK_PX)
    shown = inside(line.points + reach, shape) & inside(line.points - reach, shape)
    return np.where(shown, widths, np.nan)


def _read_profiles(grey: np.ndarray, lines: list[_SampledBranch], read: _Read) -> list[np.ndarray]:
    """Returns, for each line, what `read` makes of the profile across each of its points."""
    points = np.concatenate([line.points for line in lines])
    step_px = np.concatenate([line.step_px for line in lines])
    strides = np.concatenate([normals(line.points) for line in lines]) * step_px[:, None]
    chunks = [slice(first, first + CHUNK_ROWS) for first in range(0, len(points), CHUNK_ROWS)]
    values = np.concatenate([_sample(grey, points[chunk], strides[chunk]) for chunk in chunks])
    bounds = np.cumsum([0, *(len(line.points) for line in lines)])
    own = [slice(*pair) for pair in pairwise(bounds)]
    sum_rows = partial(cv2.boxFilter, ddepth=cv2.CV_16U, ksize=(1, ROWS_AVERAGED), normalize=False)
    sums = np.concatenate([sum_rows(values[rows]) for rows in own])
    answers = [read(profiles.darkness(sums[chunk]), step_px[chunk]) for chunk in chunks]
    return np.split(np.concatenate(answers), bounds[1:-1])


def _sample(grey: np.ndarray, points: np.ndarray, strides: np.ndarray) -> np.ndarray:
    x, y = (points[:, axis, None] + strides[:, axis, None] * profiles.OFFSETS for axis in (0, 1))
    return cv2.remap(grey, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _crack(branches: Iterable[_Measured], trace: Trace) -> Crack | None:
    paths, widths = [], []
    for line, line_widths in branches:
        # Every second profile is kept as a vertex. Sixteenths of a pixel compress well.
        keep = [*range(0, len(line.points) - 1, 2), -1]
        paths.append(np.round(line.points[keep].astype(float) * 16) / 16)
        widths.append(line_widths[keep])
    if np.isfinite(np.concatenate(widths)).mean() < 0.5:
        return None
    return measured_crack(paths, widths, trace.peak, trace.clarity)


def measured_crack(
    paths: list[np.ndarray], widths: list[np.ndarray], confidence: float, clarity: float
) -> Crack:
    """Builds a crack from the points of each branch and the widths at them."""
    median, widest, spot = width_figures(paths, widths)
    return Crack(
        centreline=shapely.multilinestrings([shapely.linestrings(path) for path in paths]).wkb,
        widths_px=np.concatenate(widths).astype("<f4").tobytes(),
        length_px=sum(map(path_length, paths)),
        width_px=median,
        max_width_px=widest,
        widest_px=spot,
        width_error_px=math.hypot(ERROR_PX, ERROR_SHARE * widest),
        confidence=confidence,
        clarity=clarity,
    )


def _median(values: np.ndarray) -> float:
    return float(np.sort(values)[len(values) // 2])


def _smooth(columns: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(columns, (1, 0), 0, sigmaY=sigma, borderType=cv2.BORDER_REPLICATE)
