"""A bridge gets better only on evidence, and worse only on evidence."""

import datetime
import io

import cv2
import pytest
from PIL import ExifTags, Image

from crackfleet import report, review, status
from crackfleet.archive import dates
from crackfleet.synthetic.cracks import draw_crack
from crackfleet.synthetic.strokes import blur
from tests.site import jpeg, photo
from tests.years import LEFT, WHOLE, cracked, history, line, surface, tapered, trend, verdict, visit

MAY_2020 = datetime.date(2020, 5, 15)


def tagged(data, taken="2020:05:15 10:00:00", north=None):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
    if north:
        exif.get_ifd(ExifTags.IFD.GPSInfo).update({1: "N", 2: (north, 0, 0), 3: "E", 4: (8, 0, 0)})
    return jpeg(Image.open(io.BytesIO(data)), exif=exif)


def right_end_hidden(wall):
    wall = wall.copy()
    wall[200:600, 520:] = surface(5)[:400, :580]
    return wall


@pytest.mark.parametrize(
    ("later", "view"), [(lambda wall: wall, LEFT), (right_end_hidden, WHOLE)], ids=["cut", "hidden"]
)
def test_a_wide_stretch_that_was_not_seen_keeps_its_reading(scaled, later, view):
    first = visit(scaled, 2020, tapered(16), **WHOLE)
    before = trend(scaled)
    visit(scaled, 2021, later(tapered(16)), **view)
    row = trend(scaled)
    assert [one["state"] for one in scaled.rows("readings")] == ["macro", "micro"]
    assert (row["state"], row["date"], row["path"]) == ("macro", MAY_2020, first)
    assert (row["trend"], row["latest_date"].year) == ("not_covered", 2021)
    assert (row["max_width_mm"], row["length_mm"]) == (before["max_width_mm"], before["length_mm"])
    assert "last seen on 2020-05-15" in scaled.rows("bridges")[0]["priority_reason"]
    report(scaled.tables.url, scaled.tables.parent / "report")
    (page,) = (scaled.tables.parent / "report/bridges").walk()
    text = (scaled.tables.parent / "report/bridges" / page.path).read().decode()
    assert "no later photo shows that this has changed" in text


def test_a_view_that_shows_a_repair_lowers_the_state(scaled):
    visit(scaled, 2020, tapered(16), **WHOLE)
    visit(scaled, 2021, tapered(16), **LEFT)
    visit(scaled, 2022, tapered(2), **WHOLE)
    assert verdict(scaled) == ("micro", 9)
    assert scaled.rows("bridges")[0]["previous_state"] == "macro"


def test_an_engineers_gauge_replaces_a_held_reading(scaled):
    visit(scaled, 2020, tapered(16), **WHOLE)
    visit(scaled, 2021, tapered(16), **LEFT)
    review(scaled.tables.url, crack=trend(scaled)["track_id"], gauge_mm=0.8, by="inspector")
    (row,) = scaled.rows("trends")
    assert (row["state"], row["max_width_mm"]) == ("medium", pytest.approx(0.8))


def test_growth_is_not_taken_back_by_a_view_of_the_thin_end(scaled):
    for year, width_px in ((2020, 14), (2021, 20)):
        visit(scaled, year, tapered(width_px), **WHOLE)
    assert verdict(scaled) == ("macro", 2)
    visit(scaled, 2022, tapered(26), **LEFT)
    assert verdict(scaled) == ("macro", 2)


def test_a_partial_view_can_refute_growth_in_the_stretch_that_it_shows(scaled):
    for year, thin_px in ((2020, 3), (2021, 7)):
        visit(scaled, year, tapered(9, thin_px), **WHOLE)
    assert trend(scaled)["widening"]
    visit(scaled, 2022, tapered(9, 3), **LEFT)
    assert not trend(scaled)["widening"]


def test_a_video_without_a_scale_keeps_the_state(site, tmp_path):
    site.put("1/2020-05-15/inspection.yaml", "mm_per_px: 0.1")
    visit(site, 2020, cracked(16))
    frame = cv2.cvtColor(cracked(16)[160:640, 230:870], cv2.COLOR_GRAY2BGR)
    video = cv2.VideoWriter(tmp_path / "v.mp4", cv2.VideoWriter.fourcc(*"mp4v"), 5, (640, 480))
    for _ in range(3):
        video.write(frame)
    video.release()
    site.put("1/2021-05-15/v.mp4", (tmp_path / "v.mp4").read_bytes())
    row = trend(site)
    assert (row["state"], row["inspections"], row["path"][-5:]) == ("macro", 2, "v.mp4")
    assert row["max_width_mm"] == pytest.approx(1.6, rel=0.1)


def test_a_crack_full_of_efflorescence_stays_and_is_marked(scaled):
    visit(scaled, 2020, cracked(16))
    filled = visit(scaled, 2021, 255 - draw_crack(255 - surface(), line(), 18))
    row = trend(scaled)
    assert (row["state"], row["trend"], row["needs_review"]) == ("macro", "unknown", True)
    assert scaled.column("needs_review")[filled]
    assert scaled.rows("bridges")[0]["needs_review"] == 1
    review(scaled.tables.url, crack=row["track_id"], verdict="confirmed", by="inspector")
    assert [(row["state"], row["needs_review"]) for row in scaled.rows("trends")] == [
        ("macro", False)
    ]


@pytest.mark.parametrize(
    ("material", "stays"), [("prestressed", ("macro", 3)), ("steel", ("unrated", 1))]
)
def test_a_track_keeps_its_stated_facts_until_others_are_stated(site, material, stays):
    site.put("inspection.yaml", "mm_per_px: 0.07\nmaterial: reinforced")
    site.put("1/2020-05-15/inspection.yaml", f"material: {material}\nelement: girder 2")
    history(site, [3.7, 3.7, 3.7])
    assert verdict(site) == stays
    assert [row["element"] for row in site.rows("readings")] == ["girder 2"] * 3
    site.put("1/2021-05-15/inspection.yaml", "material: reinforced")
    assert verdict(site) == ("micro", 9)


def test_a_scale_that_the_match_contradicts_is_named_and_lowers_nothing(site):
    first, *later = history(site, [6, 6, 6])
    for path, scale in zip([first, *later], (0.25, 0.025, 0.025), strict=True):
        site.put(path.replace("a.jpg", "inspection.yaml"), f"mm_per_px: {scale}")
    run = site.score()
    assert run.outcome == "done_with_faults"
    assert "its scale is 0.025 mm per pixel" in run.faults[0]
    assert [fault.path for fault in status(site.tables.url).faults] == later
    assert [row["state"] for row in site.rows("readings")] == ["macro"] * 3
    site.put("1/2021-05-15/inspection.yaml", "mm_per_px: 0.25")
    site.put("1/2022-05-15/inspection.yaml", "mm_per_px: 0.25")
    assert (site.score().outcome, status(site.tables.url).faults) == ("done", [])


def test_a_wrong_first_scale_does_not_shrink_later_readings(site):
    for path, scale in zip(history(site, [6, 6]), (0.025, 0.25), strict=True):
        site.put(path.replace("a.jpg", "inspection.yaml"), f"mm_per_px: {scale}")
    assert "gives 0.02" in site.score().faults[0]
    assert verdict(site) == ("macro", 3)


def test_a_scale_that_is_a_little_too_small_lowers_nothing(site):
    for path, scale in zip(history(site, [14, 14]), (0.1, 0.08), strict=True):
        site.put(path.replace("a.jpg", "inspection.yaml"), f"mm_per_px: {scale}")
    assert verdict(site) == ("macro", 3)


def test_a_date_in_the_future_is_rejected(scaled):
    visit(scaled, 2020, cracked(16))
    by_folder, by_tags = visit(scaled, 2042, surface()), "1/DCIM/b.jpg"
    scaled.put(by_tags, tagged(photo(), "2099:01:01 10:00:00"))
    assert verdict(scaled) == ("macro", 3)
    assert scaled.rows("bridges")[0]["latest_date"] == MAY_2020
    for path in (by_folder, by_tags):
        assert scaled.column("status")[path] == "rejected"
        assert "in the future" in scaled.column("reason")[path]


def test_a_repair_that_reopens_is_growing(scaled):
    history(scaled, [12, 3, 5, 7, 9])
    row = trend(scaled)
    assert row["trend"] == "growing"
    assert row["width_rate_mm_per_year"] == pytest.approx(0.2, rel=0.1)


def test_one_low_reading_is_not_a_repair(scaled):
    history(scaled, [9, 9, 4, 9])
    assert trend(scaled)["trend"] == "stable"


def test_the_forecast_holds_the_present_pace(scaled):
    history(scaled, [4, 4, 4, 4, 7, 10])
    row = trend(scaled)
    assert row["years_to_next_limit_low"] < 0.9 < row["years_to_next_limit_high"]
    assert row["years_to_next_limit"] == pytest.approx(0.9, abs=0.15)


@pytest.mark.parametrize(("later_px", "status"), [(23, "reopened"), (6, "not_a_crack")])
def test_a_dismissed_line_that_widens_is_reopened(scaled, later_px, status):
    visit(scaled, 2020, cracked(5))
    review(
        scaled.tables.url, crack=trend(scaled)["track_id"], verdict="not_a_crack", by="inspector"
    )
    visit(scaled, 2021, cracked(later_px))
    assert verdict(scaled) == (("macro", 2) if status == "reopened" else ("none", 10))
    assert {row["review"] for row in scaled.rows("cracks")} == {status}


def test_the_facts_of_a_copy_count(site):
    site.put("1/2020-05-15/a.jpg", photo(0, 15.0))
    assert verdict(site) == ("unscaled", 6)
    site.put("1/2020-05-15/pier/a.jpg", photo(0, 15.0))
    site.put("1/2020-05-15/pier/inspection.yaml", "mm_per_px: 0.1\nelement: pier 2")
    assert verdict(site) == ("macro", 3)
    site.put("1/2021-05-15/last-year.jpg", photo(0, 15.0))
    site.put("1/2021-05-15/inspection.yaml", "mm_per_px: 0.01")
    assert verdict(site) == ("macro", 3)
    assert [row["element"] for row in site.rows("cracks")] == ["pier 2"]


def test_an_overwritten_photo_stays_like_a_deleted_one(scaled):
    path = "1/2020-05-15/a.jpg"
    scaled.put(path, photo(0, 15.0))
    scaled.score()
    scaled.put(path, tagged(photo(0, 15.0)))  # the same picture, saved again
    assert verdict(scaled) == ("macro", 3)
    assert list(scaled.column("state")) == [path]
    scaled.put(path, photo(1, 2.0))
    assert verdict(scaled) == ("macro", 3)
    assert list(scaled.column("state").values()) == ["micro", "macro"]
    report(scaled.tables.url, scaled.tables.parent / "report")
    assert scaled.score(prune=True).pruned == 1
    assert verdict(scaled) == ("micro", 9)


def test_bridges_are_ranked_by_the_day_that_they_are_due(site):
    site.put("inspection.yaml", "mm_per_px: 0.1")
    for bridge, start, widths_px in (("old", 2016, (4, 7)), ("recent", 2023, (4.3, 7.5))):
        for year, width_px in zip((start, start + 3), widths_px, strict=True):
            visit(site, year, cracked(width_px), bridge=bridge)
    site.score()
    old, recent = site.rows("bridges")
    assert (old["bridge_id"], old["limit_date"].year // 10) == ("old", 202)
    assert old["years_to_next_limit"] > recent["years_to_next_limit"]
    assert old["limit_date"] < recent["limit_date"]


def test_a_micro_crack_moves_up_as_its_limit_comes_near(site, monkeypatch):
    site.put("inspection.yaml", "mm_per_px: 0.02")
    for year, width_px in ((2002, 2), (2020, 10)):
        visit(site, year, cracked(width_px))
    monkeypatch.setattr(dates, "today", lambda: datetime.date(2021, 1, 1))
    assert verdict(site) == ("micro", 7)
    monkeypatch.setattr(dates, "today", lambda: datetime.date(2029, 1, 1))
    assert (verdict(site), site.opened) == (("micro", 4), [])


@pytest.mark.parametrize(
    ("sidecar", "state"),
    [
        ("element: Pier_2", "micro"),
        ("element: north abutment", "micro"),
        ("element: girder at pier 2", "macro"),
        ("element: pier 2\nmaterial: prestressed", "macro"),
        ("", "macro"),
    ],
)
def test_a_substructure_is_reinforced_unless_stated(site, sidecar, state):
    site.put("bridges.csv", "bridge_id,material\n1,prestressed")
    site.put("1/inspection.yaml", f"mm_per_px: 0.042\n{sidecar}")
    site.put("1/2020-05-15/a.jpg", photo())
    assert verdict(site)[0] == state


@pytest.mark.parametrize(("mm_per_px", "width_px"), [(5, 0.35), (18, 2.5)])
def test_a_width_that_its_error_swamps_rates_nothing(site, mm_per_px, width_px):
    site.put("1/inspection.yaml", f"mm_per_px: {mm_per_px}")
    site.put("1/2020-05-15/a.jpg", jpeg(Image.fromarray(blur(cracked(width_px), 0.3))))
    assert verdict(site) == ("unrated", 6)
    (bridge,), (crack, *_) = site.rows("bridges"), site.rows("cracks")
    assert (bridge["max_width_mm"], crack["state_high"]) == (None, "macro")
    assert "too coarse to measure it" in bridge["priority_reason"]


def test_a_photo_taken_far_from_its_bridge_is_named(site):
    site.put("bridges.csv", "bridge_id,latitude,longitude\n1,47.001,8.001")
    site.put("1/2020-05-15/here.jpg", tagged(photo(0), north=47))
    site.put("1/2020-05-15/away.jpg", tagged(photo(1), north=48))
    (fault,) = site.score().faults
    assert fault.startswith("1/2020-05-15/away.jpg: it was taken 111 km from its bridge")


def test_the_previous_state_forgets_a_crack_that_is_gone(scaled):
    seen = []
    for year, width_px in ((2020, 16), (2021, 0), (2022, 0)):
        visit(scaled, year, cracked(width_px))
        scaled.score()
        seen += [(row["previous_state"], row["state"]) for row in scaled.rows("bridges")]
    assert seen == [(None, "macro"), ("macro", "none"), ("none", "none")]
