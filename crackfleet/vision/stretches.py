"""Takes stretches out of a crack, each named by a mask over its vertices."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from crackfleet.geometry import path_length, vertices
from crackfleet.records import Crack
from crackfleet.vision.measure import measured_crack

FEWEST_VERTICES = 4  # a shorter remnant of a branch goes too


def runs(flags: np.ndarray) -> list[slice]:
    ends = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return list(map(slice, ends[::2], ends[1::2], strict=True))


def pieces(crack: Crack, chosen: np.ndarray) -> Iterator[tuple[np.ndarray, slice]]:
    """Yields the points of each unbroken run of chosen vertices, and their place among all."""
    first = 0
    for path in vertices(crack)[0]:
        for run in runs(chosen[first : first + len(path)]):
            if len(path[run]) >= min(FEWEST_VERTICES, len(path)):
                yield path[run], slice(first + run.start, first + run.stop)
        first += len(path)


def remainder(crack: Crack, kept: np.ndarray, hidden: np.ndarray | None = None) -> Crack | None:
    """Returns the crack measured over the kept vertices alone, or None if they have no width.

    The `hidden` ones stay on its centreline, but lose their widths.
    """
    if kept.all() and (hidden is None or not hidden.any()):
        return crack
    every = np.frombuffer(crack.widths_px, "<f4")
    every = every if hidden is None else np.where(hidden, np.nan, every)
    parts = sorted(pieces(crack, kept), key=lambda part: -path_length(part[0]))
    widths = [every[place] for _, place in parts]
    if sum(np.isfinite(own).sum() for own in widths) < FEWEST_VERTICES:
        return None
    rest = measured_crack([path for path, _ in parts], widths, crack.confidence, crack.clarity)
    return replace(rest, texture_probability=crack.texture_probability)
