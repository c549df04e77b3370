"""Taking information out of a later inspection never makes a bridge look safer."""

import functools

import numpy as np
import pytest

from crackfleet.states import State
from crackfleet.synthetic.cracks import draw_crack
from crackfleet.synthetic.strokes import blur, crack_path
from crackfleet.synthetic.surfaces import concrete
from crackfleet.synthetic.visits import revisit
from tests.years import GENTLE, verdict

SMALL, REAL_SIZE = (600, 900), (3000, 4000)
LOSSES = "view", "hidden", "filled", "scale", "typo", "sidecar", "sharpness", "distance", "file"


@functools.cache
def sound_wall(shape, seed):
    return concrete(np.random.default_rng(seed), (int(1.2 * shape[0]), int(1.2 * shape[1])))


class Bridge:
    """One crack with a wide end, which may widen from year to year but is never repaired."""

    def __init__(self, site, rng, shape):
        self.site, self.rng, self.shape = site, rng, shape
        self.wall = sound_wall(shape, 0)
        middle, length_px = np.array(self.wall.shape[::-1]) / 2, rng.uniform(0.3, 0.6) * shape[1]
        self.path = crack_path(rng, middle, rng.uniform(-0.4, 0.4), length_px, 0.25)
        self.taper = np.linspace(-1, 1.6, len(self.path)).clip(0, 1)
        self.wide_px, self.gain_px = rng.choice([5, 9, 16]), rng.choice([0, 4])
        self.material = rng.choice(["reinforced", "reinforced", "prestressed", "steel"])

    def inspect(self, age, losses=()):
        rng, folder = self.rng, f"1/{2020 + age}-05-15"
        widths = 2.5 + self.taper * (self.wide_px + age * self.gain_px - 2.5)
        wall = draw_crack(self.wall, self.path, widths, blur_px=0.4)
        start = int(rng.choice([0, 0.4]) * len(self.path))
        if "filled" in losses:
            wall = 255 - draw_crack(255 - wall, self.path[start:], widths[start:] + 6, 0.97)
        if "hidden" in losses:
            (left, top), (right, low) = (
                f(self.path[start:], 0).astype(int) for f in (np.min, np.max)
            )
            box = np.s_[top - 30 : low + 30, left - 15 : right + 30]
            wall[box] = self.wall[::-1, ::-1][box]
        if "sharpness" in losses:
            wall = blur(wall, rng.uniform(1.5, 5))
        aim = (-rng.uniform(0.4, 0.6) * self.shape[1], 0) if "view" in losses else (0, 0)
        closer = rng.uniform(0.4, 0.7) if "distance" in losses else 1
        data = revisit(wall, self.shape, rng, GENTLE, aim, closer).jpeg
        self.site.put(f"{folder}/a.jpg", data[: len(data) // 9] if "file" in losses else data)
        scale = 0.1 / closer * (rng.choice([0.1, 0.5, 0.75]) if "typo" in losses else 1)
        facts = f"material: {self.material}\ntemperature_c: 15\n"
        if "sidecar" not in losses:
            facts += "" if "scale" in losses else f"mm_per_px: {scale}"
            self.site.put(f"{folder}/inspection.yaml", facts)


def check_history(site, seed, shape):
    rng = np.random.default_rng(seed)
    bridge = Bridge(site, rng, shape)
    for age in range(2):
        bridge.inspect(age)
    state, priority_class = verdict(site)
    assert State(state) is not State.NONE
    for age in (2, 3):
        losses = {LOSSES[(2 * seed + age) % len(LOSSES)], *rng.choice(LOSSES, rng.integers(2))}
        bridge.inspect(age, losses)
        now, now_class = verdict(site)
        assert State(now or "none").rank >= State(state).rank, losses
        assert now_class <= priority_class, losses


@pytest.mark.parametrize(
    ("seed", "shape"),
    [*((seed, SMALL) for seed in (*range(9), 194, 261, 466)), (9, REAL_SIZE), (10, REAL_SIZE)],
)
def test_less_information_never_lowers_a_state_or_a_class(site, seed, shape):
    check_history(site, seed, shape)
