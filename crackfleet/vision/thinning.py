"""Thins a mask by Guo and Hall's method, at a cost that grows with its pixels and not its area."""

import numpy as np

# The neighbours run clockwise from north, as (row, column).
NEIGHBOURS = np.array([(-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1)])


def _removable(half_turns: int) -> np.ndarray:
    """Tells, for each of the 256 neighbourhoods, whether this pass removes its centre."""
    bits = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
    ring = np.roll(bits.astype(bool), 4 * half_turns, axis=1).T
    sides, corners, next_sides = ring[0::2], ring[1::2], np.roll(ring[0::2], -1, axis=0)
    crossings = (~sides & (corners | next_sides)).sum(axis=0)
    filled = np.minimum((sides | corners).sum(axis=0), (corners | next_sides).sum(axis=0))
    north, north_east, east, south_east = ring[:4]
    facing = (north | north_east | ~south_east) & east
    return (crossings == 1) & (filled >= 2) & (filled <= 3) & ~facing


_PASSES = (_removable(0), _removable(1))


def skeleton(mask: np.ndarray) -> np.ndarray:
    """Returns the (n, 2) rows and columns of the mask's skeleton, in reading order."""
    stride = mask.shape[1] + 2
    pixels = np.pad(mask.astype(bool), 1).ravel()
    alive, around = np.flatnonzero(pixels), NEIGHBOURS @ (stride, 1)
    before = -1
    while len(alive) != before:
        before = len(alive)
        for removable in _PASSES:
            codes = np.packbits(pixels[alive[:, None] + around], axis=1, bitorder="little")
            gone = removable[codes[:, 0]]
            pixels[alive[gone]] = False
            alive = alive[~gone]
    return np.stack(np.divmod(alive, stride), axis=1) - 1
