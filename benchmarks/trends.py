"""Tracks and trends of cracks drawn on real deck photos, and seen again in four years."""

import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import combinations, product
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree

from benchmarks.command import rows, score, write_archive
from benchmarks.decks import decks
from crackfleet.geometry import branches, moved
from crackfleet.synthetic.cracks import crack_path, draw_crack
from crackfleet.synthetic.strokes import log_uniform
from crackfleet.synthetic.visits import Spread, revisit

STABLE, GROWING = 10, 2  # bridges
PLACES, WALL, PHOTO = 25, (1194, 1536), (900, 1200)  # a place has four cracks
YEARS = (2023, 2024, 2025, 2026)
MM_PER_PX = 0.1
CELL_PX = 400


class Truth(NamedTuple):
    """What one photo shows."""

    bridge: str
    place: int
    year: int
    to_wall: np.ndarray
    zoom: float
    paths: list[np.ndarray]


def walls(data: Path, split: str = "val") -> list[np.ndarray]:
    """Parts of deck photos that do not overlap. Those with much black sheeting are left out."""
    greys = [cv2.cvtColor(deck.rgb, cv2.COLOR_RGB2GRAY) for deck in decks(data, split)]
    corners = list(product(range(0, 3 * WALL[0], WALL[0]), range(0, 3 * WALL[1], WALL[1])))
    parts = [grey[y : y + WALL[0], x : x + WALL[1]] for grey in greys for y, x in corners]
    return [part for part in parts if (part < 60).mean() < 0.05]


def drawn(wall: np.ndarray, paths: list[np.ndarray], widths_px: list[float]) -> np.ndarray:
    wall = wall.copy()
    for path, width_px in zip(paths, widths_px, strict=True):
        (left, top), (right, bottom) = (
            path.min(axis=0).astype(int) - 16,
            path.max(axis=0).astype(int) + 16,
        )
        wall[top:bottom, left:right] = draw_crack(
            wall[top:bottom, left:right], path - (left, top), width_px, blur_px=0.4
        )
    return wall


def photograph(
    bridge: str,
    surfaces: list[np.ndarray],
    growth_px: float,
    rng: np.random.Generator,
    truths: dict[str, Truth],
) -> Iterator[tuple[str, bytes]]:
    for place, surface in enumerate(surfaces):
        middles = (
            np.array(surface.shape[::-1]) / 2
            + np.array(list(product((-0.5, 0.5), repeat=2))) * CELL_PX
        )
        paths = [
            crack_path(rng, at, rng.uniform(0, np.pi), rng.uniform(200, 340)) for at in middles
        ]
        widths_px = [log_uniform(rng, 1.5, 8) for _ in paths]
        for age, year in enumerate(YEARS):
            if growth_px or not age:
                wall = drawn(surface, paths, [width + growth_px * age for width in widths_px])
            visit = revisit(wall, PHOTO, rng, Spread())
            path = f"{bridge}/{year}-05-15/{rng.integers(10**9)}/DJI_0001.JPG"
            truths[path] = Truth(
                bridge, place, year, np.linalg.inv(visit.homography), visit.zoom, paths
            )
            yield path, visit.jpeg


def drawn_crack(crack: dict[str, Any], truth: Truth) -> tuple[str, int, int] | None:
    """The drawn crack that most of this found one lies on."""
    points = moved(np.concatenate(branches(crack["centreline"])), truth.to_wall)
    shares = [np.mean(KDTree(path[::8]).query(points)[0] < 8) for path in truth.paths]
    return (truth.bridge, truth.place, int(np.argmax(shares))) if max(shares) > 0.3 else None


def report(folder: Path, truths: dict[str, Truth], scaled: bool) -> None:
    tracks: dict[Any, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
    members: dict[str, list[Any]] = defaultdict(list)
    for crack in rows(folder, "cracks"):
        truth = truths[crack["path"]]
        name = drawn_crack(crack, truth)
        members[crack["track_id"]].append((name, truth.place))
        tracks[name][crack["track_id"]].add(truth.year)
    tracks.pop(None, None)
    trends = {row["track_id"]: row for row in rows(folder, "trends")}
    main = {
        name: trends[max(own, key=lambda track: len(own[track]))] for name, own in tracks.items()
    }
    followed = sum(len(tracks[name][row["track_id"]]) == len(YEARS) for name, row in main.items())
    links = [
        (a, b)
        for own in members.values()
        for a, b in combinations(own, 2)
        if a[0] or b[0] or a != b
    ]
    false = Counter(
        r["bridge_id"]
        for r in trends.values()
        if r["trend"] == "growing" and r["bridge_id"][0] == "s"
    )
    growing = [row for name, row in main.items() if name[0][0] == "g" and row["trend"] == "growing"]
    if scaled:
        rates = np.array([row["width_rate_mm_per_year"] / MM_PER_PX for row in growing])
    else:  # the mean width is the last one less a year and a half of growth
        last = np.array([row["width_px"] / truths[row["path"]].zoom for row in growing])
        rates = np.array([row["width_rate_percent_per_year"] / 100 for row in growing]) * (
            last - 1.5
        )
    each = 4 * PLACES
    print("with a scale:" if scaled else "without a scale:")
    print(f"  followed through all years: {followed / (each * (STABLE + GROWING)):.1%}")
    print(f"  wrong links: {sum(a != b for a, b in links)} of {len(links)}")
    print(f"  stable bridges with a growing crack: {len(false)} of {STABLE}")
    print(f"  widening cracks called growing: {len(growing) / (each * GROWING):.1%}")
    print(f"  and with the rate within 20%: {np.sum(abs(rates - 1) <= 0.2) / (each * GROWING):.1%}")
    print("  all tracks:", dict(Counter(row["trend"] for row in trends.values())))


def main(data: Path, folder: Path) -> None:
    rng, surfaces, truths = np.random.default_rng(0), walls(data), dict[str, Truth]()
    for number in range(STABLE + GROWING):
        name, growth_px = (f"stable-{number}", 0) if number < STABLE else (f"growing-{number}", 1)
        picks = [surfaces[n] for n in rng.choice(len(surfaces), PLACES, replace=False)]
        write_archive(folder, photograph(name, picks, growth_px, rng, truths))
    score(folder)
    report(folder, truths, scaled=False)
    # One figure for all, as an owner would give it, though each photo's own scale is up to 20% off.
    write_archive(folder, [("inspection.yaml", b"mm_per_px: %f" % MM_PER_PX)])
    score(folder)
    report(folder, truths, scaled=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(sys.argv[2] if sys.argv[2:] else scratch))
