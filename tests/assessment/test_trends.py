"""What is called growth, and what is not."""

import cv2
import numpy as np
import pytest

from crackfleet.matching import photo_graph
from crackfleet.synthetic.clips import Pose, Wall, film, write_clip
from crackfleet.synthetic.strokes import blur
from crackfleet.synthetic.visits import ViewVariation
from crackfleet.vision import detector
from tests.years import cracked, history, line, surface, trend, visit


def test_a_widening_crack_has_a_rate_a_life_and_a_second_opinion(scaled):
    history(scaled, [4, 5, 6, 7])
    row = trend(scaled)
    assert (row["trend"], row["fusion_state"], row["next_limit_mm"]) == ("growing", "medium", 1.27)
    for column, true in (("width_rate_mm_per_year", 0.1), ("years_to_next_limit", 5.7)):
        assert row[column] == pytest.approx(true, rel=0.1)
        assert row[f"{column}_low"] < true < row[f"{column}_high"]
    assert row["length_rate_mm_per_year_low"] < 0 < row["length_rate_mm_per_year_high"]


@pytest.mark.parametrize(
    ("widths_px", "called", "percent"),
    [([4, 5, 6, 7], "growing", 18), ([4, 4, 4, 4], "stable", 0), ([7, 6, 5, 4], "narrowing", -18)],
)
def test_an_unscaled_crack_has_a_trend_from_any_viewpoint(site, widths_px, called, percent):
    history(site, widths_px, spread=ViewVariation())
    row = trend(site)
    assert (row["trend"], row["width_rate_mm_per_year"], row["life_reason"]) == (
        called,
        None,
        "it has no scale",
    )
    assert row["width_rate_percent_per_year"] == pytest.approx(percent, abs=2.5)


def test_one_stretch_that_opens_is_not_averaged_away(scaled):
    path = line(560, 0)
    for age in range(3):
        visit(
            scaled,
            2020 + age,
            cracked(np.where(np.arange(len(path)) < 640, 3 + 1.5 * age, 3), path),
        )
    row = trend(scaled)
    assert (row["trend"], row["width_rate_mm_per_year"]) == (
        "growing",
        pytest.approx(0.15, rel=0.15),
    )


def test_a_closer_sharper_photo_under_the_same_stated_scale_is_not_growth(scaled):
    visit(scaled, 2020, blur(cracked(3), 1.2))
    visit(scaled, 2021, cracked(3), closer=2)
    row = trend(scaled)
    assert (row["trend"], row["inspections"]) == ("stable", 2)


def test_a_wider_stretch_that_only_the_later_photo_covers_is_not_growth(scaled):
    path = line(800, 0)
    wall = cracked(1, path, cracked(7, path[2100:], cracked(3, path)))
    visit(scaled, 2020, wall, centre_px=(-260, 0))
    visit(scaled, 2021, wall, shape=(480, 900))
    row = trend(scaled)
    assert (row["trend"], row["compared"]) == ("stable", 2)


@pytest.mark.parametrize(("temperatures", "called"), [((28, 3), "stable"), ((3, 28), "growing")])
def test_cold_may_explain_an_opening_and_warmth_may_not(scaled, temperatures, called):
    for path, degrees in zip(history(scaled, [3, 6]), temperatures, strict=True):
        scaled.put(path.replace("a.jpg", "inspection.yaml"), f"temperature_c: {degrees}")
    assert trend(scaled)["trend"] == called


def test_a_new_model_is_never_compared_with_an_old_one(scaled):
    for path in history(scaled, [3, 3]):
        scaled.score()
        scaled.remove(path)
    visit(scaled, 2022, cracked(7))
    row = trend(scaled, {"detection": {"threshold": 0.6}})
    assert (row["trend"], row["inspections"], row["width_rate_mm_per_year"]) == ("unknown", 3, None)


def hidden(wall):
    wall = wall.copy()
    wall[250:550, 330:770] = surface(5)[:300, :440]
    return wall


@pytest.mark.parametrize(
    ("other", "before", "after"),
    [
        (lambda: {"wall": surface()}, "new", "not_found"),
        (lambda: {"wall": surface(1)}, "unknown", "not_covered"),
        (lambda: {"wall": hidden(surface())}, "unknown", "not_covered"),
        (lambda: {"wall": blur(surface(), 2.5)}, "unknown", "unknown"),
        (lambda: {"wall": surface(), "closer": 0.6}, "unknown", "unknown"),
    ],
    ids=["as good", "elsewhere", "hidden", "blurred", "coarse"],
)
def test_only_a_photo_that_could_have_shown_a_crack_proves_its_absence(
    scaled, other, before, after
):
    for bridge, year in (("before", 2020), ("after", 2022)):
        visit(scaled, 2021, cracked(2), bridge=bridge)
        visit(scaled, year, bridge=bridge, **other())
    scaled.score()
    assert {row["bridge_id"]: row["trend"] for row in scaled.rows("trends")} == {
        "before": before,
        "after": after,
    }
    states = {row["bridge_id"]: row["state"] for row in scaled.rows("bridges")}
    assert states["after"] == ("none" if after == "not_found" else "micro")


def test_a_crack_that_the_segmenter_missed_is_not_cleared(site):
    """Its later photo shows it, but too short for these settings."""
    path = line(420)
    visit(site, 2020, cracked(6, path))
    visit(site, 2021, cracked(6, path), closer=0.75)
    assert trend(site, {"detection": {"min_length_px": 370}})["trend"] == "unknown"


def test_a_lengthening_crack_on_steel_gets_a_paris_life(scaled):
    path, lengths_mm = line(500), (12, 18, 30)  # Paris's law takes it to 100 mm in 1.6 more years
    for age, length_mm in enumerate(lengths_mm):
        visit(scaled, 2020 + age, cracked(3, path[1000 - 20 * length_mm : 1000 + 20 * length_mm]))
    scaled.put("1/inspection.yaml", "material: steel")
    row = trend(scaled)
    assert (row["trend"], row["life_reason"]) == ("growing", "set trends.critical_length_mm")
    row = trend(scaled, {"trends": {"critical_length_mm": 100}})
    assert row["years_to_next_limit"] == pytest.approx(1.6, rel=0.2)
    assert scaled.rows("bridges")[0]["priority_class"] == 1


def test_a_clip_and_a_photo_see_the_same_crack(site):
    visit(site, 2020, cracked(3))
    wall = Wall(cv2.cvtColor(cracked(7), cv2.COLOR_GRAY2RGB), 0.1)
    write_clip(
        site.archive / "1/2022-05-15/clip",
        film(wall, [Pose(66)] * 2, (480, 640), np.random.default_rng(0)),
    )
    row = trend(site)
    assert (row["trend"], row["width_rate_mm_per_year"]) == ("growing", pytest.approx(0.2, rel=0.1))


def test_the_fleets_prior_reaches_bridges_that_did_not_change(scaled, monkeypatch):
    monkeypatch.setattr("crackfleet.assessment.priors.MIN_FLEET", 2)
    history(scaled, [3, 5.2])
    alone = trend(scaled)["years_to_next_limit"]
    history(scaled, [2, 11], bridge="2")
    assert scaled.score().bridges == 1
    clean = scaled.beside("clean")
    clean.score()
    assert scaled.snapshot() == clean.snapshot()
    assert scaled.rows("trends")[0]["years_to_next_limit"] < 0.97 * alone


def test_a_crack_that_joins_an_old_doubtful_line_has_not_grown(site, monkeypatch):
    def by_length(found, weights):
        return 1.0 if found["length"] > np.log(200) else 0.1

    monkeypatch.setattr(detector, "probability", by_length)
    monkeypatch.setattr(photo_graph, "may_have_line", lambda *view: False)  # only the rejected ones
    path = line(480)
    for year in (2020, 2021):
        visit(site, year, cracked(3, path[:900], cracked(3, path[1250:])))
    visit(site, 2022, cracked(3, path))
    row = trend(site)
    assert row["length_px"] > 1.8 * site.rows("readings")[0]["length_px"]
    assert row["length_rate_percent_per_year"] < 20  # only the gap that closed


def test_a_crack_that_was_only_doubted_is_neither_new_nor_gone(site, monkeypatch):
    verdicts = iter([0.1, 1.0, 0.1])
    monkeypatch.setattr(detector, "probability", lambda found, weights: next(verdicts))
    monkeypatch.setattr(photo_graph, "may_have_line", lambda *view: False)
    history(site, [4, 4, 4])
    assert trend(site, {"detection": {"texture": None}})["trend"] == "unknown"
