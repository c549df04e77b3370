"""One id for each physical crack."""

import datetime
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from crackfleet.geometry import path_length
from crackfleet.matching.outlines import outlines
from crackfleet.matching.photo_graph import Photo
from crackfleet.matching.tracks import find_tracks
from crackfleet.records import CrackLink, PhotoKey
from crackfleet.synthetic.visits import ViewVariation
from crackfleet.vision.measure import measured_crack
from tests.years import cracked, history, line, surface, trend, visit


def test_overlapping_photos_count_a_crack_once(site):
    path = line(760, 0)
    site.put("inspection.yaml", "mm_per_px: 0.1")
    for name, x in (("a", -220), ("b", 0), ("c", 220)):
        visit(site, 2020, cracked(4, path), name, centre_px=(x, 0))
    site.score()
    (reading,) = site.rows("readings")
    assert reading["photos"] == len(site.rows("cracks")) == 3
    assert reading["length_mm"] == pytest.approx(0.1 * path_length(path), rel=0.06)
    assert {crack["track_id"] for crack in site.rows("cracks")} == {reading["track_id"]}


def test_the_id_outlasts_pieces_a_branch_a_missed_year_a_late_upload_a_move_and_a_new_model(site):
    path = line(420)
    visit(site, 2021, cracked(4, path[300:1300]))
    first = trend(site)["track_id"]
    visit(site, 2022, cracked(4, path[:550], cracked(4, path[1150:])))
    visit(site, 2023, surface(1))
    branch = line(150, 1.6, seed=1)
    visit(site, 2024, cracked(4, branch - branch[0] + path[800], cracked(4, path)))
    assert (trend(site)["track_id"], len(site.rows("cracks"))) == (first, 4)
    site.move(visit(site, 2019, cracked(4, path[500:1100])), "1/2019-05-15/b.jpg")
    row = trend(site, {"detection": {"threshold": 0.6}})
    assert (row["track_id"], row["inspections"], row["first_date"].year) == (first, 4, 2019)


def test_old_photos_are_never_read_again(site):
    for path in history(site, [3, 4, 5]):
        site.score()
        site.remove(path)
    newest = visit(site, 2023, cracked(6))
    assert (trend(site)["trend"], site.opened) == ("growing", [newest])


def test_the_order_of_uploads_changes_only_the_ids(site):
    site.put("inspection.yaml", "mm_per_px: 0.1")
    for year in (2022, 2020, 2021):
        visit(site, year, cracked(year - 2017))
        late = trend(site)
    assert late | {"track_id": ""} == trend(site.beside("clean")) | {"track_id": ""}


def test_neighbours_of_one_shape_are_not_mixed_up(site):
    for year in (2020, 2021):
        visit(site, year, cracked(6, line(y=35), cracked(2, line(y=-25))), spread=ViewVariation())
    site.score()
    assert [(row["inspections"], row["trend"]) for row in site.rows("trends")] == [
        (2, "stable")
    ] * 2


def test_look_alike_piers_do_not_match(site):
    """They share formwork lines, tie holes and even the crack. Only the grain differs."""
    for year, seed in ((2020, 1), (2021, 2)):
        wall = surface(seed).copy()
        wall[::120] //= 3
        for y, x in np.random.default_rng(0).integers(40, 760, (90, 2)):
            wall[y : y + 9, x + 150 : x + 150 + 6 + y % 23] //= 4
        visit(site, year, cracked(4, on=wall))
    site.put("1/2020-05-15/inspection.yaml", "mm_per_px: 0.1")
    site.score()
    assert {row["inspections"] for row in site.rows("trends")} == {1}
    assert list(site.column("scale_source").values()) == ["mm_per_px", None]


def test_one_crack_shape_on_two_smooth_surfaces_does_not_match(site):
    for year in (2020, 2021):
        visit(site, year, cracked(7, line(400), cv2.blur(surface(year), (9, 9))))
    site.score()
    assert {row["inspections"] for row in site.rows("trends")} == {1}


def test_many_photos_are_matched_through_the_shortlist(site):
    for year in (2020, 2021):
        for seed in range(9):
            visit(
                site,
                year,
                cracked(3, line(seed=seed), surface(seed)),
                f"{seed * year % 11}-{seed}",
                ViewVariation(),
            )
    site.score()
    assert [row["inspections"] for row in site.rows("trends")] == [2] * 9


def test_a_known_scale_passes_to_a_closer_view(site):
    visit(site, 2020, cracked(6), "wide/a")
    site.put("1/2020-05-15/wide/inspection.yaml", "mm_per_px: 0.1")
    close = visit(site, 2021, cracked(6), closer=1.6)
    row = trend(site)
    assert site.column("scale_source")[close] == "registered"
    assert site.column("mm_per_px")[close] == pytest.approx(0.1 / 1.6, rel=0.03)
    assert (row["width_mm"], row["state"]) == (pytest.approx(0.6, rel=0.06), "medium")


def test_a_view_beyond_the_horizon_of_the_latest_begins_a_track_of_its_own():
    crack = measured_crack([np.array([[10.0, 10], [90, 10], [170, 12]])], [np.full(3, 4.0)], 1, 1)
    old, new = (
        Photo(PhotoKey(str(year), "model"), None, [crack], datetime.date(year, 1, 1))
        for year in (2020, 2021)
    )
    behind = np.array([[1, 0, 0], [0, 1, 0], [-1, 0, 1]], "<f8").tobytes()
    survey = SimpleNamespace(photos=[old, new], links=[(old, new, CrackLink(0, 0, behind, 9))])
    assert [len(outlines(track)) for track in find_tracks(survey)] == [1, 1]
