"""Trends on real photos of real cracks: `python -m benchmarks.revisits DATA`."""

import csv
import functools
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from benchmarks.command import rows, score, write_archive
from benchmarks.decks import jpeg
from crackfleet.geometry import branches
from crackfleet.synthetic.changes import damp, hazy, pulled_open
from crackfleet.synthetic.strokes import blur
from crackfleet.synthetic.surfaces import to_grey
from crackfleet.training.labels import Labelled, read_index
from crackfleet.vision.centrelines import trace
from crackfleet.vision.contrast import pad, quarter
from crackfleet.vision.measure import measure
from crackfleet.vision.settings import Detection

DAYS, YEARS, MM_PER_PX = ("2022-05-15", "2024-05-15"), 2, 0.15
OPENINGS_PX, REACH_PX = (1, 1.5, 2, 3), 600
WEATHER_PHOTOS = slice(None, None, 2)
SHAKE = np.eye(7, dtype=np.float32) / 7
type Files = Iterator[tuple[str, bytes]]
type Lines = list[np.ndarray]
WEATHER: dict[str, Callable[[np.ndarray, Lines], np.ndarray]] = {
    "haze": lambda grey, _: hazy(grey, 0.5),
    "blur": lambda grey, _: blur(grey, 2),
    "shake": lambda grey, _: cv2.filter2D(grey, -1, SHAKE),
    "damp": lambda grey, lines: damp(grey, lines, 12, 0.3, np.random.default_rng(0)),
    "contrast": lambda grey, _: cv2.LUT(grey, to_grey(255 * np.linspace(0, 1, 256) ** 1.8)),
}


@functools.cache
def labelled_lines(photo: Labelled) -> Lines:
    """The branches of a photo's mask, centred on the dark line, from the longest crack's on."""
    grey, mask = photo.load()
    assert mask is not None
    logits = np.where(quarter(pad(cv2.dilate(mask, np.ones((5, 5))))) > 63, 5, -5).astype("f4")
    cracks = sorted(measure(grey, trace(logits, Detection()), 48), key=lambda c: -c.length_px)
    return [line for crack in cracks for line in branches(crack.centreline)]


def altered(photo: Labelled, change: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    return cv2.merge([change(channel) for channel in cv2.split(photo.colour())])


def bridge(name: str, photos: list[bytes], zoom: float = 1) -> Files:
    for day, photo, mm_per_px in zip(DAYS, photos, (MM_PER_PX, MM_PER_PX / zoom), strict=True):
        yield f"{name}/{day}/photo.jpg", photo
        yield f"{name}/{day}/inspection.yaml", b"mm_per_px: %f" % mm_per_px


def ordered_pairs(data: Path) -> dict[str, tuple[Labelled, Labelled, float]]:
    photos = {row.image.name: row for row in read_index(data / "bridge-photos/index.csv")}
    pairs = {}
    with (data / "bridge-photos/pairs.csv").open() as file:
        for row in csv.DictReader(file):
            a, b, zoom = Path(row["first"]), Path(row["second"]), float(row["zoom"])
            pairs[f"{a.stem}-{b.stem}"] = photos[a.name], photos[b.name], zoom
            pairs[f"{b.stem}-{a.stem}"] = photos[b.name], photos[a.name], 1 / zoom
    return pairs


def pair_files(data: Path, opening_px: float) -> Files:
    @functools.cache
    def later(photo: Labelled) -> bytes:
        if not opening_px:
            return photo.image.read()
        main = labelled_lines(photo)[0]
        return jpeg(altered(photo, lambda grey: pulled_open(grey, main, opening_px, REACH_PX)))

    for name, (first, second, zoom) in ordered_pairs(data).items():
        yield from bridge(f"{opening_px}_{name}", [first.image.read(), later(second)], zoom)


def weather_files(data: Path) -> Files:
    """Each photo beside a changed copy, which is also turned a little so that no pixel is kept."""
    for photo in read_index(data / "bridge-photos/index.csv")[WEATHER_PHOTOS]:
        for kind, change in WEATHER.items():
            rgb = altered(
                photo, functools.partial(lambda c, p, g: c(g, labelled_lines(p)), change, photo)
            )
            turn = cv2.getRotationMatrix2D((rgb.shape[1] / 2, rgb.shape[0] / 2), 1.5, 1.03)
            turned = cv2.warpAffine(rgb, turn, rgb.shape[1::-1], flags=cv2.INTER_CUBIC)
            both, name = [photo.image.read(), jpeg(turned, 90)], photo.image.name[:-4]
            yield from bridge(f"{kind}_{name}-after", both)
            yield from bridge(f"{kind}_{name}-before", both[::-1])


def holds(row: dict[str, Any], true_rate: float) -> bool:
    return row["width_rate_mm_per_year_low"] <= true_rate <= row["width_rate_mm_per_year_high"]


def report(data: Path, folder: Path) -> None:
    groups: dict[str, dict[str, list[dict[str, Any]]]] = defaultdict(lambda: defaultdict(list))
    for row in rows(folder, "trends"):
        kind, name = row["bridge_id"].split("_")
        groups[kind][name].append(row)
    pairs, covered = ordered_pairs(data), defaultdict(list)
    for kind, bridges in groups.items():
        tracks = [row for own in bridges.values() for row in own]
        followed = [
            name for name, own in bridges.items() if any(r["inspections"] == 2 for r in own)
        ]
        if kind in WEATHER or kind == "0":
            covered[kind] = [holds(row, 0) for row in tracks if row["growth_source"]]
            twice = Counter(row["trend"] for row in tracks if row["inspections"] == 2)
            print(f"{kind}: {len(followed)} bridges followed; cracks seen twice: {dict(twice)}")
            for trend in ("growing", "narrowing", "new", "not_found"):
                if names := [
                    n for n, own in bridges.items() if any(r["trend"] == trend for r in own)
                ]:
                    print(f"  {trend} in {len(names)}: {', '.join(names)}")
            continue
        grown, near = [], 0
        for name in followed:
            true_rate = float(kind) * MM_PER_PX / pairs[name][2] / YEARS
            if growing := [row for row in bridges[name] if row["widening"]]:
                main = max(growing, key=lambda row: row["length_px"])
                near += abs(main["width_rate_mm_per_year"] / true_rate - 1) <= 0.3
                covered[kind].append(holds(main, true_rate))
                grown.append(name)
        print(f"opened by {kind} px: of {len(followed)}, {len(grown)} grow, {near} within 30%")
        print("  missed:", ", ".join(name for name in followed if name not in grown))
    print("intervals that hold:", {kind: f"{sum(own)}/{len(own)}" for kind, own in covered.items()})
    print(f"  in all: {np.mean([one for own in covered.values() for one in own]):.1%}")


def main(data: Path, folder: Path) -> None:
    for opening_px in (0, *OPENINGS_PX):
        write_archive(folder, pair_files(data, opening_px))
    write_archive(folder, weather_files(data))
    score(folder)
    report(data, folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(sys.argv[2] if sys.argv[2:] else scratch))
