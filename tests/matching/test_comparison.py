"""A crack's pixels in two photos, against movements of known size."""

import cv2
import numpy as np
import pytest

from crackfleet.matching.comparison import CrackPair, StoredCrack, compare_pair
from crackfleet.matching.crops import OpenCrop, crop
from crackfleet.records import PhotoKey
from crackfleet.synthetic.changes import damp, hazy, opened_crack, raked
from crackfleet.synthetic.cracks import draw_crack
from crackfleet.synthetic.strokes import blur
from crackfleet.synthetic.surfaces import to_grey
from crackfleet.synthetic.visits import ViewVariation, revisit
from crackfleet.vision.centrelines import Branch, Trace
from crackfleet.vision.measure import measure, measured_crack
from tests.years import cracked, line, surface

PATH = line(520, 0.1)
SQUARE_ON, SLANTED = ViewVariation(10, 0, 1, 0.02, 0.6), ViewVariation(10, 25, 1.2, 0.02, 1)


def compared(earlier, later, seed=0, spread=SQUARE_ON, slant=None):
    """The stretches' changes, in the wall's pixels if the view is square-on."""
    rng, stored, crops, homographies = np.random.default_rng(seed), [], [], []
    for wall in (earlier, later):
        visit = revisit(wall, (600, 800), rng, spread)
        grey, to_photo = cv2.imdecode(np.frombuffer(visit.jpeg, np.uint8), 0), visit.homography
        if slant is not None and wall is later:
            grey, to_photo = cv2.warpPerspective(grey, slant, (800, 600)), slant @ to_photo
        points = cv2.perspectiveTransform(PATH[None, ::16], to_photo)[0]
        (crack,) = measure(grey, [Trace([Branch(points, np.full(len(points), 9.0))], 1, 1)], 48)
        stored.append(StoredCrack("", PhotoKey("", ""), grey.shape, crack))
        crops.append(OpenCrop(crop(grey, [crack])))
        homographies.append(to_photo)
    pair = CrackPair(*stored, homographies[0] @ np.linalg.inv(homographies[1]))
    return compare_pair(pair, *crops).stretches


def mean(stretches, name):
    """A mean change and its standard error."""
    px, noise, bias = np.mean([list(vars(getattr(s, name)).values()) for s in stretches], axis=0)
    return px, np.hypot(noise / len(stretches) ** 0.5, bias)


def lower_side_moved(x_px, y_px):
    """The surface below the path is shifted, and the crack is drawn on afterwards."""
    y, x = np.indices(surface().shape, np.float32)
    below = np.float32(y > np.interp(x, *PATH.T))
    return cv2.remap(surface(), x - float(x_px) * below, y - float(y_px) * below, cv2.INTER_CUBIC)


@pytest.mark.parametrize("opening_px", [0, 0.5, 1, 3, 8])
def test_an_opening_is_measured_to_a_fraction_of_a_pixel(opening_px):
    stretches = compared(cracked(3, PATH), opened_crack(surface(), PATH, 3, 3 + opening_px))
    assert mean(stretches, "opening")[0] == pytest.approx(opening_px, abs=0.15, rel=0.08)
    assert mean(stretches, "sliding")[0] == pytest.approx(0, abs=0.25)


@pytest.mark.parametrize("slid_px", [-3, 2])
def test_sliding_is_told_from_opening(slid_px):
    along = (PATH[-1] - PATH[0]) / np.hypot(*(PATH[-1] - PATH[0]))
    stretches = compared(cracked(3, PATH), cracked(3, PATH, lower_side_moved(*slid_px * along)))
    # Seen from above the crack, the lower side's way to the photo's right is to the left.
    assert mean(stretches, "sliding")[0] == pytest.approx(-slid_px, abs=0.3)
    assert mean(stretches, "opening")[0] == pytest.approx(0, abs=0.3)


WEATHER = {
    "haze": lambda wall, rng: hazy(wall, rng.uniform(0.45, 0.8)),
    "blur": lambda wall, rng: blur(wall, rng.uniform(1, 2.2)),
    "damp": lambda wall, rng: damp(wall, [PATH], rng.uniform(5, 14), rng.uniform(0.15, 0.33), rng),
    "low sun": lambda wall, rng: raked(wall, rng.uniform(0, 7), 1),
    "tone": lambda wall, rng: to_grey(255 * (wall / 255) ** rng.uniform(0.6, 1.8)),
}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("weather", WEATHER)
def test_weather_and_viewpoint_stay_within_the_errors(weather, seed):
    rng = np.random.default_rng(seed)
    wall = cracked(rng.uniform(1.5, 9), PATH)
    both = (wall, WEATHER[weather](wall, rng))[:: (-1) ** seed]
    for name in ("opening", "widening"):
        change_px, error_px = mean(compared(*both, seed, SLANTED), name)
        assert abs(change_px) < 2 * error_px + 0.3


@pytest.mark.parametrize("side", [0, 1], ids=["earlier", "later"])
@pytest.mark.parametrize("weather", ["haze", "damp"])
@pytest.mark.parametrize("width_px", [2, 6])
def test_weather_does_not_hide_a_crack_that_is_only_drawn_wider(width_px, weather, side):
    walls = [cracked(width_px, PATH), cracked(width_px + 3, PATH)]
    walls[side] = WEATHER[weather](walls[side], np.random.default_rng(1))
    change_px, error_px = mean(compared(*walls), "widening")
    assert change_px == pytest.approx(3, abs=0.5)
    assert change_px > 2 * error_px + 1  # a pixel is allowed for temperature


@pytest.mark.parametrize("width_px", [2, 4, 8])
def test_a_narrow_damp_edge_after_a_broad_one_is_no_widening(width_px):
    rng = np.random.default_rng(0)
    walls = (damp(cracked(width_px, PATH), [PATH], px, 0.3, rng) for px in (15, 6))
    change_px, error_px = mean(compared(*walls), "widening")
    assert abs(change_px) < 2 * error_px


def test_a_surface_without_grain_gives_a_width_and_no_opening():
    paint = np.full_like(surface(), 170)
    stretches = compared(cracked(3, PATH, paint), cracked(6, PATH, paint))
    assert [stretch.opening for stretch in stretches] == [None] * 3
    assert mean(stretches, "widening")[0] == pytest.approx(3, abs=0.5)


@pytest.mark.parametrize(
    ("shift_px", "widths_px", "darkness"),
    [((0, 3), (6, 9), 0.42), ((0, 3), (4, 4), 0.9)],
    ids=["its face shows", "the gap does not widen"],
)
def test_a_side_that_stands_proud_is_within_the_error(shift_px, widths_px, darkness):
    lens = np.array([[800, 0, 400], [0, 800, 300], [0, 0, 1.0]])
    turn = cv2.Rodrigues(np.array([0.3, 0, 0]))[0]
    slant = lens @ np.column_stack([turn[:, :2], (0, 0, 1)]) @ np.linalg.inv(lens)
    walls = surface(), lower_side_moved(*shift_px)
    both = (draw_crack(wall, PATH, px, darkness) for wall, px in zip(walls, widths_px, strict=True))
    opening_px, error_px = mean(compared(*both, slant=slant), "opening")
    assert 2 < opening_px < 2 * error_px


def test_a_crack_that_runs_in_a_loop_is_compared():
    turns = np.linspace(0, 2 * np.pi, 50)
    loop = (300 + 30 * np.column_stack([np.cos(turns), np.sin(turns)])).round()
    grey, crack = draw_crack(surface(), loop, 3), measured_crack([loop], [np.full(50, 3.0)], 1, 1)
    stored, own = (
        StoredCrack("", PhotoKey("", ""), grey.shape, crack),
        OpenCrop(crop(grey, [crack])),
    )
    (stretch,) = compare_pair(CrackPair(stored, stored, np.eye(3)), own, own).stretches
    assert stretch.widening.px == 0
