"""Accuracy of what `score` writes with default settings: `make accuracy DATA=...`.

Further arguments, such as `--config FILE`, go to `score`.
"""

import csv
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from scipy.spatial import KDTree

from benchmarks.command import rows, score, write_archive
from benchmarks.decks import decks, jpeg, place
from crackfleet.synthetic.strokes import crack_path
from crackfleet.synthetic.surfaces import to_grey
from crackfleet.training.labels import Labelled, read_index
from crackfleet.training.metrics import CentrelineScore, LabelScore, draw_centrelines

INDEXED = ("uav75", "crack-seg", "grooved-deck", "sdnet-wall", "bridge-clutter")
DAY = "2026-05-04"


def painted(data: Path) -> Iterator[tuple[np.ndarray, float]]:
    """Each measured profile painted along a curve on a sound deck tile, and its width in pixels."""
    index = read_index(data / "sdnet-deck/index.csv")
    sound = [row for row in index if row.split == "val" and not row.cracked]
    rng = np.random.default_rng(0)
    with (data / "crack-widths/profiles.csv").open() as file:
        for row in csv.DictReader(file):
            profile = np.array(row["profile"].split(), float)
            gain = profile / np.median(np.r_[profile[:6], profile[-6:]])
            tile = sound[rng.integers(len(sound))].load()[0]
            path = crack_path(rng, (128, 128), rng.uniform(0, np.pi), 400, grain_px=30)
            pixels = np.indices(tile.shape)[::-1].reshape(2, -1).T
            distance, nearest = KDTree(path).query(pixels)
            (dx, dy), (x, y) = np.gradient(path, axis=0)[nearest].T, (pixels - path[nearest]).T
            across = distance * np.sign(dx * y - dy * x)
            offsets = np.arange(len(gain)) - (len(gain) - 1) / 2
            gains = np.interp(across, offsets, gain, 1, 1).reshape(tile.shape)
            yield to_grey(tile * gains), float(row["width_mm"]) / float(row["mm_per_px"])


def held_out(data: Path, name: str) -> list[Labelled]:
    return [row for row in read_index(data / name / "index.csv") if row.split != "train"]


def show(name: str, figures: dict[str, float | None]) -> None:
    print(f"{name}:", ", ".join(f"{k} {v:.3f}" for k, v in figures.items() if v is not None))


def main(data: Path, *options: str) -> None:
    sets = {name: held_out(data, name) for name in INDEXED}
    whole, profiles = list(decks(data, "val")), list(painted(data))
    files = {"widths/inspection.yaml": b"mm_per_px: 1"}
    for name, index in sets.items():
        files |= {f"{name}/{DAY}/{n}-{r.image.name}": r.image.read() for n, r in enumerate(index)}
    files |= {f"deck/{DAY}/{deck.name}.jpg": jpeg(deck.rgb) for deck in whole}
    for number, (grey, _) in enumerate(profiles):
        files[f"widths/{DAY}/{number}.png"] = cv2.imencode(".png", grey)[1].tobytes()
    found: dict[str, list[dict[str, Any]]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        write_archive(Path(folder), files.items())
        print(score(Path(folder), *options)["model_version"])
        for crack in rows(Path(folder), "cracks"):
            found[crack["path"]].append(crack)

    def lines_in(path: str, shape: tuple[int, ...]) -> np.ndarray:
        return draw_centrelines([crack["centreline"] for crack in found[path]], shape)

    for name, index in sets.items():
        lines, labels, clear = CentrelineScore(), LabelScore(), 0
        for number, row in enumerate(index):
            grey, mask = row.load()
            drawn = lines_in(f"{name}/{DAY}/{number}-{row.image.name}", grey.shape)
            clear += not drawn.any()
            if mask is not None:
                lines.add(drawn, mask)
            elif row.cracked is not None:
                labels.add(drawn, row.cracked)
        figures = lines.summary() | labels.summary() | {"no_crack_share": clear / len(index)}
        show(f"{name} ({len(index)})", figures)
    labels = LabelScore()
    for deck in whole:
        drawn = lines_in(f"deck/{DAY}/{deck.name}.jpg", deck.rgb.shape[:2])
        for tile in deck.tiles:
            labels.add(drawn[place(tile)], bool(tile.cracked))
    show(f"sdnet-deck ({len(whole)} whole photos)", labels.summary())
    pairs = [
        (max(cracks, key=lambda crack: crack["length_px"]), width_px)
        for number, (_, width_px) in enumerate(profiles)
        if (cracks := found[f"widths/{DAY}/{number}.png"])
    ]
    errors = np.array([abs(crack["width_px"] - width_px) for crack, width_px in pairs])
    covered = errors <= [crack["width_error_mm"] for crack, _ in pairs]
    show(
        f"crack-widths ({len(profiles)})",
        {"found": len(pairs) / len(profiles), "error_px": errors.mean(), "covered": covered.mean()},
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
