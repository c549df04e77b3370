"""Drawn widths, close photos, calibration, and states under changes of the photo.

`python -m benchmarks.steadiness DATA`
"""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial import KDTree

from benchmarks.accuracy import held_out, show
from benchmarks.decks import decks, jpeg, place
from crackfleet.archive.photos import decode_grey
from crackfleet.geometry import branches
from crackfleet.records import Crack
from crackfleet.scoring.models import load_detection_models
from crackfleet.states import Limits
from crackfleet.synthetic.cracks import draw_crack
from crackfleet.synthetic.strokes import crack_path
from crackfleet.synthetic.surfaces import to_grey
from crackfleet.training.metrics import TOLERANCE_PX, CentrelineScore, draw_centrelines
from crackfleet.vision.contrast import NEUTRAL, relative
from crackfleet.vision.detector import Detector
from crackfleet.vision.settings import Detection

MM_PER_PX = 0.1  # so the limits lie at 3 and 12.7 px, amid the widths of these sets
RESOLVED_PX = 1.0
type Move = Callable[[np.ndarray, tuple[int, ...]], np.ndarray]
CHANGES: dict[str, tuple[Callable[[np.ndarray], np.ndarray], Move, float]] = {
    "halved": (
        lambda grey: cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA),
        lambda points, shape: 2 * points + 0.5,
        0.5,
    ),
    "turned": (
        lambda grey: np.ascontiguousarray(np.rot90(grey)),
        lambda points, shape: np.column_stack([shape[1] - 1 - points[:, 1], points[:, 0]]),
        1,
    ),
    "JPEG 70": (lambda grey: decode_grey(jpeg(grey, 70)), lambda points, shape: points, 1),
}


def points_of(crack: Crack) -> np.ndarray:
    return np.concatenate(branches(crack.centreline))


def sound_blocks(data: Path) -> Iterator[np.ndarray]:
    """Squares of 1,024 px of the validation decks, without cracked tiles or black sheeting."""
    for deck in decks(data, "val"):
        grey = cv2.cvtColor(deck.rgb, cv2.COLOR_RGB2GRAY)
        for tile in (tile for tile in deck.tiles if tile.cracked):
            grey[place(tile)] = 0
        blocks = (grey[y : y + 1024, x : x + 1024] for y in (256, 1280, 2304) for x in (768, 2816))
        yield from (block for block in blocks if np.mean(block < 40) < 0.001)


def drawn_widths(detector: Detector, surfaces: list[np.ndarray]) -> None:
    rng, errors = np.random.default_rng(0), []
    for number, width_px in enumerate(np.geomspace(3, 60, 180)):
        surface = surfaces[number % len(surfaces)]
        path = crack_path(
            rng, (512, 512), np.radians(number * 37), 900, grain_px=14 + 1.5 * width_px
        )
        found = detector(draw_crack(surface, path, width_px))
        own = [
            c for c in found if np.median(KDTree(path).query(points_of(c))[0]) < 2 + width_px / 2
        ]
        longest = max(own, key=lambda crack: crack.length_px, default=None)
        errors.append(abs(longest.width_px / width_px - 1) if longest else np.inf)
    within = np.mean(np.array(errors) <= 0.1)
    print(f"drawn, 3 to 60 px: {within:.1%} within 10%; the worst are {np.sort(errors)[-4:]}")


def close_photos(detector: Detector, data: Path, surfaces: list[np.ndarray]) -> None:
    """Every eighth photo of crack-seg, enlarged, with the grain of a sound deck laid over it."""
    rows = held_out(data, "crack-seg")
    for zoom in (6, 12):
        score = CentrelineScore()
        for row, surface in zip(rows[::8], cycle(surfaces)):
            grey, mask = (
                cv2.resize(own, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
                for own in row.load()
                if own is not None
            )
            grain = relative(np.ascontiguousarray(surface)) / NEUTRAL
            grain = np.pad(grain, (0, len(grey) - len(grain)), "symmetric")
            found = [crack.centreline for crack in detector(to_grey(grey * grain))]
            score.add(draw_centrelines(found, grey.shape), (mask > 127).view(np.uint8))
        show(f"crack-seg, enlarged {zoom} times", score.summary())


def steady_states(detector: Detector, photos: dict[str, list[np.ndarray]]) -> None:
    """A crack's state after the change is the worst of the finds that lie on it."""
    limits, counts = Limits().reinforced, Counter[tuple[str, str]]()
    for grey in (grey for some in photos.values() for grey in some):
        before = detector(grey)
        for name, (change, move, zoom) in CHANGES.items():
            after = [(move(points_of(c), grey.shape), c) for c in detector(change(grey))]
            for crack in before:
                if (
                    crack.width_px * zoom < RESOLVED_PX
                    or crack.length_px * zoom < Detection().min_length_px
                ):
                    continue
                tree, reach_px = KDTree(points_of(crack)), 6 + crack.width_px
                widths = [
                    c.max_width_px / zoom
                    for p, c in after
                    if (tree.query(p)[0] < reach_px).sum() >= 5
                ]
                was = limits.state(crack.max_width_px * MM_PER_PX)
                kept = widths and limits.state(max(widths) * MM_PER_PX) is was
                counts[name, "same" if kept else "other" if widths else "lost"] += 1
    for name in CHANGES:
        same, other, lost = (counts[name, what] for what in ("same", "other", "lost"))
        print(
            f"{name}: {same / (same + other + lost):.1%} of {same + other + lost} keep their "
            f"state; {other} change, and {lost} are lost"
        )


def judged_finds(data: Path) -> Iterator[tuple[float, bool]]:
    """Every find, however doubtful, and whether most of it lies on a mask or in cracked tiles."""
    detector = load_detection_models(Detection(min_confidence=0)).detector()
    truths = []
    for deck in decks(data, "val"):
        mask = np.zeros(deck.rgb.shape[:2], np.uint8)
        for tile in deck.tiles:
            mask[place(tile)] = bool(tile.cracked)
        truths.append((decode_grey(jpeg(deck.rgb)), mask))
    for name in ("uav75", "crack-seg", "sdnet-wall", "bridge-clutter"):
        for row in held_out(data, name):
            grey, own = row.load()
            truths.append((grey, np.full_like(grey, bool(row.cracked)) if own is None else own))
    for grey, mask in truths:
        away = cv2.distanceTransform((mask == 0).view(np.uint8), cv2.DIST_L2, 3)
        for crack in detector(grey):
            x, y = points_of(crack).round().astype(int).T
            yield crack.confidence, bool(np.mean(away[y, x] <= TOLERANCE_PX) > 0.5)


def calibration(data: Path) -> None:
    confidence, right = np.array(list(judged_finds(data))).T
    bins, error = np.digitize(confidence, [0.1, 0.3, 0.5, 0.7, 0.9]), 0.0
    for own in (bins == number for number in np.unique(bins)):
        print(
            f"confidence {confidence[own].mean():.2f}: {right[own].mean():.2f} of {own.sum()} right"
        )
        error += abs(confidence[own].mean() - right[own].mean()) * own.mean()
    print(f"expected calibration error {error:.3f}")


def main(data: Path) -> None:
    detector = load_detection_models(Detection()).detector()
    photos = {name: [r.load()[0] for r in held_out(data, name)] for name in ("uav75", "crack-seg")}
    photos["deck"] = [decode_grey(jpeg(deck.rgb)) for deck in decks(data, "val")]
    surfaces = list(sound_blocks(data))
    drawn_widths(detector, surfaces)
    close_photos(detector, data, surfaces)
    steady_states(detector, photos)
    calibration(data)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
