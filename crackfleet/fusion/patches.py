"""Computes eight features for each patch of a grey frame. They are the nodes of its graph."""

import math
from collections.abc import Callable
from typing import cast

import cv2
import numba
import numpy as np

_SHADE_FEATURES = ("mean", "variance", "gradient", "direction_entropy")
_TEXTURE_FEATURES = ("energy", "contrast", "correlation", "homogeneity")
FEATURES = _SHADE_FEATURES + _TEXTURE_FEATURES
LEVELS = 32  # of the co-occurrence matrices, which are symmetric
OFFSETS = ((0, 1), (1, 0))  # down and across; each texture feature is the mean over these
DIRECTIONS = 8  # bins over half a turn, the first centred on zero, weighted by magnitude
_SHIFT = 3  # 256 greys to LEVELS
_EDGES = tuple(np.tan(np.arange(0.5, DIRECTIONS / 2, dtype=np.float32) * np.pi / DIRECTIONS))


def patch_features(frames: np.ndarray, patch_px: int) -> np.ndarray:
    """Maps (n, side, side) uint8 to (n, rows, columns, 8) float32, in the order of `FEATURES`."""
    count, height, width = frames.shape
    features = np.zeros((count, height // patch_px, width // patch_px, len(FEATURES)), np.float32)
    for grey, out in zip(np.ascontiguousarray(frames), features, strict=True):
        magnitude, direction = _polar(*(part.ravel() for part in cv2.spatialGradient(grey)))
        _add_shades(grey.ravel(), magnitude, direction, patch_px, out)
        for down, across in OFFSETS:
            cells = _cells(grey.ravel(), grey.ravel()[down * width + across :])
            _add_texture(cells, patch_px, down, across, out)
    return features


def _compiled[Function: Callable[..., object]](function: Function) -> Function:
    return cast(Function, numba.njit(cache=True, nogil=True)(function))


# These take flat frames and count with unsigned indices, which Numba need not check for sign.


@_compiled
def _polar(across: np.ndarray, down: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns each gradient's magnitude and direction bin. Comparing is faster than arctan."""
    magnitude, direction = np.empty(len(down), np.float32), np.empty(len(down), np.uint8)
    for at in range(len(down)):
        dx, dy = np.float32(across[at]), np.float32(down[at])
        magnitude[at] = np.sqrt(dx * dx + dy * dy)
        steps = 0
        for edge in _EDGES:
            steps += abs(dy) > abs(dx) * edge
        direction[at] = (steps if dx * dy >= 0 else -steps) & (DIRECTIONS - 1)
    return magnitude, direction


@_compiled
def _add_shades(
    grey: np.ndarray, magnitude: np.ndarray, direction: np.ndarray, side: int, out: np.ndarray
) -> None:
    """Writes each patch's four shade features into `out`."""
    weights, width = np.empty(DIRECTIONS), out.shape[1] * side
    for row, column in np.ndindex(out.shape[:2]):
        total = squares = 0
        weights[:] = 0
        for y in range(row * side, (row + 1) * side):
            first = y * width + column * side
            for at in range(np.uint64(first), np.uint64(first + side)):
                value = grey[at]
                total += value
                squares += value * value
                weights[direction[at]] += magnitude[at]
        node, mean, strength = out[row, column], total / side**2, weights.sum()
        node[0], node[1], node[2] = mean, squares / side**2 - mean * mean, strength / side**2
        for weight in weights:
            if weight > 0:
                node[3] -= weight / strength * math.log2(weight / strength)


@_compiled
def _cells(grey: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Returns each pair's cell in half the co-occurrence matrix, by level gap and lower level."""
    cells = np.empty(len(others), np.uint16)
    for at in range(len(others)):
        low, high = min(grey[at], others[at]) >> _SHIFT, max(grey[at], others[at]) >> _SHIFT
        cells[at] = (high - low) * LEVELS + low
    return cells


@_compiled
def _add_texture(cells: np.ndarray, side: int, down: int, across: int, out: np.ndarray) -> None:
    """Adds one offset's share of each patch's four texture features to `out`.

    Most of a patch's co-occurrence matrix is empty, so only the cells that were met are read.
    """
    counts, met = np.zeros(LEVELS**2, np.int32), np.empty(side**2, np.uint16)
    width, pairs = out.shape[1] * side, (side - down) * (side - across)
    for row, column in np.ndindex(out.shape[:2]):
        filled = np.uint64(0)
        for y in range(row * side, (row + 1) * side - down):
            first = y * width + column * side
            for at in range(np.uint64(first), np.uint64(first + side - across)):
                cell = met[filled] = cells[at]
                count = counts[cell]
                filled += np.uint64(count == 0)
                counts[cell] = count + 1
        energy = total = squares = gaps = 0
        closeness = 0.0
        for cell in met[:filled]:
            gap, low, count = cell // LEVELS, cell % LEVELS, counts[cell]
            counts[cell] = 0
            energy += count * count * (2 if gap else 4)  # two mirrored cells, or one of twice it
            total += count * (2 * low + gap)
            squares += count * (low * low + (low + gap) ** 2)
            gaps += count * gap * gap
            closeness += count / (1 + gap * gap)
        node, spread = out[row, column], 2 * pairs * squares - total * total
        node[4] += math.sqrt(energy) / (2 * pairs) / len(OFFSETS)
        node[5] += gaps / pairs / len(OFFSETS)
        node[6] += (1 - 2 * pairs * gaps / spread if spread else 1.0) / len(OFFSETS)
        node[7] += closeness / pairs / len(OFFSETS)
