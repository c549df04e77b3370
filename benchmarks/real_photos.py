"""The verdicts on whole photos of real bridges: `python -m benchmarks.real_photos DATA`."""

import math
import shutil
import statistics
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

import crackfleet
from benchmarks.accuracy import DAY, held_out, show
from benchmarks.command import rows, score, write_archive
from benchmarks.decks import jpeg
from crackfleet.archive.photos import decode_colour
from crackfleet.training.metrics import CentrelineScore, draw_centrelines

ON_CRACK_PX = 20
STEADY_PX, STEADY_SHARE = 0.5, 0.12
ROUNDS = 3


def turned(rgb: np.ndarray) -> np.ndarray:
    height, width = rgb.shape[:2]
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), 2, 1)
    return cv2.warpAffine(rgb, turn, (width, height), None, cv2.INTER_CUBIC, cv2.BORDER_REFLECT)


CHANGES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "cut by a pixel": lambda rgb: np.ascontiguousarray(rgb[1:, 1:]),
    "turned by 2 degrees": turned,
    "JPEG 85": lambda rgb: decode_colour(jpeg(rgb, 85)),
    "hazy": lambda rgb: cv2.convertScaleAbs(rgb, alpha=0.5, beta=float(rgb[::8, ::8].mean()) / 2),
}


def bridge_files(data: Path) -> Iterator[tuple[str, bytes]]:
    """Each photo as a bridge of its own, so that no other votes on it."""
    for row in held_out(data, "bridge-photos"):
        yield f"photo-{row.image.name[:-4]}/{DAY}/{row.image.name}", row.image.read()


def verdicts(data: Path, folder: Path) -> None:
    files = dict(bridge_files(data)) | {"inspection.yaml": b"mm_per_px: 0.15"}
    for name, pattern in (("overviews", "*.jpg"), ("broken-concrete", "**/*.jpg")):
        files |= {f"{name}/{DAY}/{f.name}": f.read_bytes() for f in (data / name).glob(pattern)}
    write_archive(folder, files.items())
    score(folder)
    cracks, lines, wrong = rows(folder, "cracks"), CentrelineScore(), []
    for row in held_out(data, "bridge-photos"):
        own = [c for c in cracks if c["bridge_id"] == f"photo-{row.image.name[:-4]}"]
        _, mask = row.load()
        assert mask is not None
        lines.add(draw_centrelines([crack["centreline"] for crack in own], mask.shape), mask)
        spot = max(own, key=lambda c: c["max_width_px"])["widest_px"] if own else (np.inf, 0)
        if np.hypot(*(np.argwhere(mask)[:, ::-1] - spot).T).min() > ON_CRACK_PX:
            wrong.append(row.image.name)
    show("bridge-photos", lines.summary())
    print(f"the widest find is wrong in {len(wrong)}: {', '.join(wrong)}")
    found = Counter(crack["bridge_id"].split("-")[0] for crack in cracks)
    print(f"{found['photo']} cracks in bridge-photos, {found['overviews']} in overviews")
    for name in ("photo", "broken"):
        seen = [row for row in rows(folder, "observations") if row["bridge_id"].startswith(name)]
        broken, states = (
            sum(bool(row["broken_concrete"]) for row in seen),
            Counter(r["state"] for r in seen),
        )
        print(f"{name}: broken concrete in {broken} of {len(seen)}; {dict(states)}")
    marked = [
        row
        for row in rows(folder, "bridges")
        if row["bridge_id"].startswith("photo") and row["needs_review"]
    ]
    print("a crack needs review in:", ", ".join(row["bridge_id"][6:] for row in marked))


def steady_widths(data: Path) -> None:
    """A photo's greatest width after a change, beside a fixed band and beside its own error."""
    counts = Counter[tuple[str, str]]()
    for row in (photos := held_out(data, "bridge-photos")):
        rgb = row.colour()
        versions = [rgb, *(change(rgb) for change in CHANGES.values())]
        widest = [
            found.cracks[0][0] if found.cracks else None for found in crackfleet.detect(versions)
        ]
        (before, _), *after = ((c.max_width_px, c.width_error_px) if c else (0, 0) for c in widest)
        for name, (width_px, error_px) in zip(CHANGES, after, strict=True):
            moved = abs(width_px - before)
            counts[name, "band"] += moved <= math.hypot(STEADY_PX, STEADY_SHARE * before)
            counts[name, "error"] += moved <= error_px
    for name in CHANGES:
        band, error = counts[name, "band"], counts[name, "error"]
        print(f"{name}: of {len(photos)}, {band} within the band, {error} within the error")


def second_look(data: Path, folder: Path) -> None:
    """Times `score` on the bridge photos with and without the second look, turn about."""
    write_archive(folder, bridge_files(data))
    (folder / "off.yaml").write_text("detection: {texture: null}")
    seconds: dict[str, list[float]] = {"with": [], "without": []}
    for _ in range(ROUNDS):
        for name, options in (("with", []), ("without", ["--config", str(folder / "off.yaml")])):
            shutil.rmtree(folder / "tables", ignore_errors=True)
            seconds[name].append(score(folder, *options)["scoring_s"])
    for name, own in seconds.items():
        print(f"{name} the second look: {statistics.median(own):.2f} s, of", np.round(own, 2))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        verdicts(Path(sys.argv[1]), Path(scratch))
    steady_widths(Path(sys.argv[1]))
