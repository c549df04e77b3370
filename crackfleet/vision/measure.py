"""From a traced crack to its sub-pixel centreline, length and widths."""

import math

import cv2
import numpy as np
import shapely
from scipy.ndimage import median_filter

from crackfleet.records import Crack
from crackfleet.vision import profiles
from crackfleet.vision.centrelines import Branch, Trace, path_length

SPACING_PX = 2.0  # between profiles on a thin crack
FINEST_STEP_PX = 0.5  # between the samples of a profile
REACH_IN_SAMPLES = 12  # the mask's half-width spans this many samples
MIN_DEPTH = 0.03  # a fainter profile is a gap, and has no width
SUSTAINED_PX, SUSTAINED_WIDTHS = 40, 4  # a stretch is the longer of these
ERROR_PX, ERROR_SHARE = 0.5, 0.12
MAX_REMAP_ROWS = 32_000


def measure(grey: np.ndarray, trace: Trace) -> Crack | None:
    """None when the grey values show no dark line along most of the trace."""
    lines, widths, spacings = zip(
        *(_follow(grey, branch) for branch in trace.branches), strict=True
    )
    every = np.concatenate(widths)
    seen = np.isfinite(every)
    if seen.mean() < 0.5:
        return None
    weights = np.repeat(spacings, [len(line) for line in lines])
    median = float(np.quantile(every[seen], 0.5, weights=weights[seen], method="inverted_cdf"))
    widest = max(median, *map(_sustained, widths, spacings))
    return Crack(
        centreline=shapely.to_wkb(
            shapely.multilinestrings([shapely.linestrings(line) for line in lines])
        ),
        widths_px=every.astype("<f4").tobytes(),
        length_px=sum(map(path_length, lines)),
        width_px=median,
        max_width_px=widest,
        width_error_px=math.hypot(ERROR_PX, ERROR_SHARE * widest),
        confidence=trace.confidence,
    )


def _follow(grey: np.ndarray, branch: Branch) -> tuple[np.ndarray, np.ndarray, float]:
    """A branch's vertices (n, 2), the width at each, and the distance between them."""
    along = np.concatenate([[0], np.hypot(*np.diff(branch.points, axis=0).T).cumsum()])
    spacing_px = max(SPACING_PX, float(np.median(branch.reach_px)) / 4)
    stops = np.linspace(0, along[-1], max(int(along[-1] / spacing_px), 2) + 1)
    columns = (*branch.points.T, branch.reach_px)
    table = np.stack([np.interp(stops, along, column) for column in columns], axis=1)
    points = _smooth(table[:, :2], 2.0)
    step_px = np.maximum(_smooth(table[:, 2:], 4.0)[:, 0] / REACH_IN_SAMPLES, FINEST_STEP_PX)

    normals = _normals(points)
    shifts = profiles.centres(_darkness(grey, points, normals, step_px, rows=3)) * step_px
    points = _smooth(points + median_filter(shifts, 5, mode="nearest")[:, None] * normals, 1.0)
    points = points.clip(0, np.array(grey.shape[::-1]) - 1)

    widths, depth = profiles.widths(
        _darkness(grey, points, _normals(points), step_px, rows=3), step_px
    )
    widths[depth < MIN_DEPTH] = np.nan
    # Every second profile is kept as a vertex. Sixteenths of a pixel compress well.
    keep = np.unique(np.append(np.arange(0, len(points), 2), len(points) - 1))
    return np.round(points[keep] * 16) / 16, widths[keep], 2 * spacing_px


def _smooth(columns: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(columns, (1, 0), 0, sigmaY=sigma, borderType=cv2.BORDER_REPLICATE)


def _normals(points: np.ndarray) -> np.ndarray:
    tangents = np.gradient(points, axis=0)
    return np.asarray(
        tangents[:, ::-1] * (-1, 1) / np.maximum(np.hypot(*tangents.T), 1e-6)[:, None]
    )


def _darkness(
    grey: np.ndarray, points: np.ndarray, normals: np.ndarray, step_px: np.ndarray, rows: int
) -> np.ndarray:
    """(n, SAMPLES) darkness across the line, each the mean of `rows` neighbouring profiles."""
    offsets = np.arange(profiles.SAMPLES, dtype=np.float32) - profiles.MIDDLE
    strides = (normals * step_px[:, None]).astype(np.float32)
    x, y = (points[:, [axis]].astype(np.float32) + strides[:, [axis]] * offsets for axis in (0, 1))
    parts = [slice(first, first + MAX_REMAP_ROWS) for first in range(0, len(x), MAX_REMAP_ROWS)]
    values = [
        cv2.remap(grey, x[part], y[part], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        for part in parts
    ]
    return profiles.darkness(cv2.boxFilter(np.concatenate(values), cv2.CV_32F, (1, rows)))


def _sustained(widths: np.ndarray, spacing_px: float) -> float:
    """The greatest median over a stretch, so that a pore or a chipped edge does not set a state."""
    seen = widths[np.isfinite(widths)]
    if not len(seen):
        return 0.0
    stretch = int(max(SUSTAINED_PX, SUSTAINED_WIDTHS * np.median(seen)) / spacing_px) | 1
    if len(seen) < stretch:
        return 0.0
    return float(median_filter(seen, stretch)[stretch // 2 : len(seen) - stretch // 2].max())
