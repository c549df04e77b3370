import cv2
import numpy as np
import pytest

from crackfleet.synthetic.cracks import draw_crack
from crackfleet.synthetic.strokes import crack_path
from crackfleet.synthetic.surfaces import concrete, to_grey
from crackfleet.vision.quality import assess, busyness

SPOILT = {
    "defocused": ("blurred", lambda grey: cv2.GaussianBlur(grey, (0, 0), 4)),
    "far out of focus": ("blurred", lambda grey: cv2.GaussianBlur(grey, (0, 0), 8)),
    "shaken": ("blurred", lambda grey: cv2.blur(grey, (15, 1))),
    "dim": ("dark", lambda grey: grey * (12 / grey.mean())),
    "overexposed": ("burnt_out", lambda grey: grey * (256 / grey.mean())),
}


def shot(seed, spoil, width_px=0):
    rng = np.random.default_rng(seed)
    grey = concrete(rng, (512, 512))
    if width_px:
        grey = draw_crack(grey, crack_path(rng, (256, 256), 1.4, 450, grain_px=30), width_px)
    return to_grey(spoil(grey.astype(np.float32)) + rng.normal(0, 1, grey.shape))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("how", SPOILT)
def test_a_spoilt_photo_is_marked_and_does_show_a_crack_of_its_finest_width(detector, how, seed):
    flaw, spoil = SPOILT[how]
    quality = assess(shot(seed, spoil))
    assert quality.flaw == flaw
    assert detector(shot(seed, spoil, quality.finest_px))


@pytest.mark.parametrize("seed", range(8))
def test_a_sharp_photo_is_good_even_with_sky_in_it(seed):
    grey = shot(seed, lambda grey: grey)
    grey[:200] = 230
    assert assess(grey).finest_px == 1


@pytest.mark.parametrize("level", [0, 255])
def test_a_photo_that_shows_nothing_does_not_make_a_bridge_sound(site, level):
    site.put(
        "1/2026-05-04/a.png",
        cv2.imencode(".png", np.full((400, 400), level, np.uint8))[1].tobytes(),
    )
    site.score()
    assert site.rows("bridges")[0]["state"] is None
    site.put("inspection.yaml", "mm_per_px: 0.1")
    site.score()
    assert (site.rows("bridges")[0]["state"], site.rows("observations")[0]["finest_mm"]) == (
        None,
        40,
    )


def test_a_landscape_is_busy_and_a_wall_with_a_wide_crack_is_not():
    rng = np.random.default_rng(0)
    fields = cv2.resize(rng.integers(60, 200, (24, 24), np.uint8), (1200, 1200), None, 0, 0, 0)
    wall = draw_crack(concrete(rng, (1200, 1200)), crack_path(rng, (600, 600), 1, 1200), 30)
    assert (busyness(fields), busyness(wall)) == (1, 0)
