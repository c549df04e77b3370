"""The model card's picture: of each kind, the first generated case that the model gets wrong.

`python -m benchmarks.mistakes docs/mistakes.jpg`
"""

import sys
from collections.abc import Callable

import cv2
import numpy as np

from crackfleet.geometry import branches
from crackfleet.scoring.models import load_detection_models
from crackfleet.synthetic import lookalikes
from crackfleet.synthetic.cracks import draw_crack
from crackfleet.synthetic.marks import pen
from crackfleet.synthetic.strokes import blur, coverage, crack_path
from crackfleet.synthetic.surfaces import concrete, to_grey
from crackfleet.vision.settings import Detection

SHAPE, CASES = (288, 288), 200
type Draw = Callable[[np.random.Generator, np.ndarray], np.ndarray]


def _path(rng: np.random.Generator, roughness: float = 0.3) -> np.ndarray:
    return crack_path(rng, (144, 144), rng.uniform(0, np.pi), 320, roughness)


def _like(draw: Callable[[np.random.Generator, tuple[int, ...]], np.ndarray]) -> Draw:
    return lambda rng, surface: to_grey(surface * draw(rng, SHAPE))


CRACKS: dict[str, Draw] = {
    "straight crack": lambda rng, surface: draw_crack(surface, _path(rng, 0.02), 3.0),
    "white crack": lambda rng, s: to_grey(
        s * (1 + 0.4 * blur(coverage(SHAPE, _path(rng), 3.0), 0.7))
    ),
    "0.2 px crack": lambda rng, surface: draw_crack(surface, _path(rng), 0.2),
    "1 px crack, blurred": lambda rng, s: draw_crack(blur(s, 4), _path(rng), 1.0, blur_px=4),
}
LOOKALIKES: dict[str, Draw] = {
    "cable": _like(lookalikes.cable),
    "trowel mark": _like(lookalikes.relief),
    "formwork line": _like(lookalikes.formwork),
    "shadow": _like(lookalikes.shadow),
    "pen": _like(pen),
    "lettering": _like(lookalikes.lettering),
    "joint": _like(lookalikes.joint),
    "stain": _like(lookalikes.blemishes),
}


def main(out: str) -> None:
    detector, tiles = load_detection_models(Detection()).detector(), []
    for name, draw in (CRACKS | LOOKALIKES).items():
        rngs = (np.random.default_rng([7, seed]) for seed in range(CASES))
        cases = [(grey := draw(rng, concrete(rng, SHAPE)), detector(grey)) for rng in rngs]
        wrong = [case for case in cases if bool(case[1]) != (name in CRACKS)]
        label = f"{name}: {len(wrong) / CASES:.1%} {'missed' if name in CRACKS else 'reported'}"
        print(label)
        for grey, cracks in wrong[:1]:
            tile = cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)
            lines = [p.astype(np.int32) + 6 for crack in cracks for p in branches(crack.centreline)]
            cv2.polylines(tile, lines, False, (0, 94, 213), 2, cv2.LINE_AA)
            tile = cv2.copyMakeBorder(tile, 4, 28, 4, 4, cv2.BORDER_CONSTANT, value=(255,) * 3)
            tiles.append(
                cv2.putText(tile, label, (4, 310), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (0, 0, 0))
            )
    tiles = (tiles + [np.full_like(tiles[0], 255)] * 8)[:8]
    cv2.imwrite(
        out,
        np.vstack([np.hstack(tiles[n : n + 4]) for n in range(0, len(tiles), 4)]),
        [cv2.IMWRITE_JPEG_QUALITY, 80],
    )


if __name__ == "__main__":
    main(sys.argv[1])
