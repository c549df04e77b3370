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
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree

from benchmarks.command import rows, score, write_archive
from benchmarks.decks import decks
from crackfleet.geometry import branches, transform_points
from crackfleet.matching.descriptors import describe_surface
from crackfleet.matching.registration import register
from crackfleet.records import SurfaceDescriptor
from crackfleet.synthetic.changes import pulled_open, weathered
from crackfleet.synthetic.cracks import draw_crack
from crackfleet.synthetic.strokes import crack_path, log_uniform
from crackfleet.synthetic.visits import ViewVariation, revisit

# The sides of an opening crack move apart. A fraying one is only drawn wider.
BRIDGES = {"stable": 10, "opening": 2, "fraying": 2}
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
    paths: list[np.ndarray]
    mean_widths_px: list[float]  # over the years


def walls(data: Path, split: str = "val") -> list[np.ndarray]:
    """Parts of deck photos that do not overlap. Those with much black sheeting are left out."""
    greys = [cv2.cvtColor(deck.rgb, cv2.COLOR_RGB2GRAY) for deck in decks(data, split)]
    corners = list(product(range(0, 3 * WALL[0], WALL[0]), range(0, 3 * WALL[1], WALL[1])))
    parts = [grey[y : y + WALL[0], x : x + WALL[1]] for grey in greys for y, x in corners]
    return [part for part in parts if (part < 60).mean() < 0.05]


def distinct(surfaces: list[np.ndarray]) -> list[np.ndarray]:
    """Some deck photos show the same slab, and links between them would be counted as wrong."""
    kept: list[tuple[np.ndarray, SurfaceDescriptor]] = []
    for surface in surfaces:
        descriptor = describe_surface(surface)
        if all(
            register(descriptor, other) is None and register(other, descriptor) is None
            for _, other in kept
        ):
            kept.append((surface, descriptor))
    return [surface for surface, _ in kept]


def drawn(
    wall: np.ndarray, paths: list[np.ndarray], widths_px: list[float], opened_px: float
) -> np.ndarray:
    """The cracks at these widths, of which `opened_px` came from their sides moving apart."""
    wall = wall.copy()
    for path in paths if opened_px else ():
        wall = pulled_open(wall, path, opened_px)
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
        means = [width + growth_px * (len(YEARS) - 1) / 2 for width in widths_px]
        for age, year in enumerate(YEARS):
            if growth_px or not age:
                widths = [width + growth_px * age for width in widths_px]
                wall = drawn(surface, paths, widths, growth_px * age * bridge.startswith("opening"))
            visit = revisit(weathered(wall, paths, rng), PHOTO, rng, ViewVariation())
            path = f"{bridge}/{year}-05-15/{rng.integers(10**9)}/DJI_0001.JPG"
            truths[path] = Truth(bridge, place, year, np.linalg.inv(visit.homography), paths, means)
            yield path, visit.jpeg


def shared_px(points: np.ndarray, others: np.ndarray) -> float:
    """Of a line with a point every 4 px, that lies on the other."""
    return 4.0 * np.isfinite(KDTree(others).query(points, distance_upper_bound=6)[0]).sum()


def wrong_links(cracks: list[dict[str, Any]]) -> tuple[int, int]:
    """Of all pairs within a track, those that the true homographies do not join, even through
    other views. The decks' own cracks count too."""
    joined = DisjointSet(range(len(cracks)))
    places, tracks = defaultdict(list), defaultdict(list)
    for number, crack in enumerate(cracks):
        places[crack["truth"][:2]].append(number)
        tracks[crack["track_id"]].append(number)
    for a, b in (pair for own in places.values() for pair in combinations(own, 2)):
        if not joined.connected(a, b) and shared_px(cracks[a]["wall"], cracks[b]["wall"]) >= 20:
            joined.merge(a, b)
    right = [joined.connected(*pair) for own in tracks.values() for pair in combinations(own, 2)]
    return right.count(False), len(right)


def report(folder: Path, truths: dict[str, Truth], scaled: bool) -> None:
    tracks: dict[Any, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
    cracks, mean_px = rows(folder, "cracks"), {}
    for crack in cracks:
        truth = crack["truth"] = truths[crack["path"]]
        crack["wall"] = transform_points(
            np.concatenate(branches(crack["centreline"])), truth.to_wall
        )
        for number, path in enumerate(truth.paths):
            if shared_px(path[::16], crack["wall"]) >= 48:
                tracks[truth.bridge, truth.place, number][crack["track_id"]].add(truth.year)
                mean_px[truth.bridge, truth.place, number] = truth.mean_widths_px[number]
    trends = {row["track_id"]: row for row in rows(folder, "trends")}
    main = {
        name: trends[max(own, key=lambda track: len(own[track]))] for name, own in tracks.items()
    }
    followed = sum(len(tracks[name][row["track_id"]]) == len(YEARS) for name, row in main.items())
    false = Counter(
        r["bridge_id"]
        for r in trends.values()
        if r["trend"] == "growing" and r["bridge_id"][0] == "s"
    )
    each = 4 * PLACES
    print("with a scale:" if scaled else "without a scale:")
    print(f"  followed through all years: {followed / (each * sum(BRIDGES.values())):.1%}")
    print("  wrong links: {} of {}".format(*wrong_links(cracks)))
    print(f"  stable bridges with a growing crack: {len(false)} of {BRIDGES['stable']}")
    for kind in ("opening", "fraying"):
        own = {n: r for n, r in main.items() if n[0].startswith(kind) and r["trend"] == "growing"}
        rates = np.array(
            [
                row["width_rate_mm_per_year"] / MM_PER_PX
                if scaled
                else row["width_rate_percent_per_year"] / 100 * mean_px[name]
                for name, row in own.items()
            ]
        )
        called, near = np.array([len(own), sum(abs(rates - 1) <= 0.2)]) / (each * BRIDGES[kind])
        sources = dict(Counter(row["growth_source"] for row in own.values()))
        print(f"  {kind} cracks called growing: {called:.1%}, within 20%: {near:.1%}, {sources}")
    print("  all tracks:", dict(Counter(row["trend"] for row in trends.values())))


def main(data: Path, folder: Path) -> None:
    rng, surfaces, truths = np.random.default_rng(1), distinct(walls(data)), dict[str, Truth]()
    for number, kind in enumerate(Counter(BRIDGES).elements()):
        name, growth_px = f"{kind}-{number}", int(kind != "stable")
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
