"""Photos for timing, put together from the data sets' training splits."""

import functools
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks.decks import decks, jpeg
from crackfleet.archive.photos import decode_colour
from crackfleet.training.labels import read_index

DAY = "2026-05-04"
type Files = list[tuple[str, bytes]]


@functools.cache
def _decks(data: Path) -> list[np.ndarray]:
    return [deck.rgb for deck in islice(decks(data, "train"), 12)]


def photos(data: Path, count: int, shape: tuple[int, int] = (3648, 5472)) -> Files:
    """20 MP by default. Each is another stretch of a deck, and a bridge has six."""
    some, rng = _decks(data), np.random.default_rng(0)
    files = []
    for number in range(count):
        rgb = np.roll(some[number % len(some)], rng.integers(3000, size=2), (0, 1))
        rgb = np.pad(
            rgb,
            [(0, max(n - have, 0)) for n, have in zip((*shape, 3), rgb.shape, strict=True)],
            "symmetric",
        )
        files.append((f"{number // 6}/{DAY}/{number}.jpg", jpeg(rgb[: shape[0], : shape[1]], 92)))
    return files


def tiles(data: Path, count: int, per_bridge: int = 50) -> Files:
    rows = [row for row in read_index(data / "sdnet-deck/index.csv") if row.split == "train"]
    return [
        (f"{n // per_bridge}/{DAY}/{n}.jpg", row.image.read()) for n, row in enumerate(rows[:count])
    ]


def mosaics(data: Path, count: int, cracked: bool) -> Files:
    """Photos of 16.5 MP in which every tile is cracked, or none."""
    rows = [r for r in read_index(data / "sdnet-deck/index.csv") if r.cracked == cracked][:600]
    pixels, rng = (
        np.array([decode_colour(row.image.read()) for row in rows]),
        np.random.default_rng(0),
    )
    grids = (pixels[rng.integers(len(pixels), size=(14, 18))] for _ in range(count))
    return [
        (f"{n}/{DAY}/a.jpg", jpeg(np.hstack(list(np.hstack(list(g)))), 92))
        for n, g in enumerate(grids)
    ]
