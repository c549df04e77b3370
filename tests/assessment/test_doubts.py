"""Doubt, votes and broken concrete. The test says what the second look makes of each photo."""

from dataclasses import replace

import pytest

import crackfleet
from crackfleet.geometry import branches
from crackfleet.records import LineKind, RejectedLine
from crackfleet.reporting.bridge_page import Site, write_page
from crackfleet.settings import Settings
from crackfleet.storage import locate
from crackfleet.tables.folder import Tables
from crackfleet.vision.detector import Detector
from tests.years import cracked, line, surface, trend, verdict, visit


@pytest.fixture
def seen_as(scaled, monkeypatch):
    """Scores one more photo, whose cracks get a confidence or are taken for a kind of line."""
    examine = Detector.examine

    def score(reading, year=2020, name="a", wall=None):
        def altered(*arguments):
            found = examine(*arguments)
            if isinstance(reading, float):
                cracks = tuple(replace(crack, confidence=reading) for crack in found.cracks)
                return found._replace(cracks=cracks)
            paths = [path for crack in found.cracks for path in branches(crack.centreline)]
            return found._replace(cracks=(), rejected=[RejectedLine(reading, p) for p in paths])

        monkeypatch.setattr(Detector, "examine", altered)
        path = visit(scaled, year, cracked(6) if wall is None else wall, name)
        scaled.score()
        return path

    return score


def reason(site):
    return site.rows("bridges")[0]["priority_reason"]


def test_an_unsure_find_that_alone_decides_the_class_needs_review(scaled, seen_as):
    path = seen_as(0.7)
    assert trend(scaled)["review_reason"] == "it is only 70% likely to be a crack"
    assert "to be reviewed: it is only 70% likely" in reason(scaled)
    assert scaled.column("needs_review") == {path: True}


def test_an_unsure_find_beside_a_sure_one_of_its_class_does_not(scaled, seen_as):
    seen_as(0.7)
    seen_as(0.99, name="b", wall=cracked(6, line(seed=3), on=surface(1)))
    assert [row["needs_review"] for row in scaled.rows("trends")] == [False, False]


@pytest.mark.parametrize(("width_px", "other"), [(3.2, "micro"), (12, "macro"), (6, None)])
def test_a_width_within_its_error_of_a_limit_needs_review(scaled, width_px, other):
    visit(scaled, 2020, cracked(width_px))
    row = trend(scaled)
    assert (row["state"], row["needs_review"]) == ("medium", bool(other))
    assert (f"so it may be {other}" in reason(scaled)) == bool(other)


def test_an_engineers_word_settles_the_doubt(scaled, seen_as):
    seen_as(0.7, wall=cracked(3.2))
    crackfleet.review(scaled.tables, crack=trend(scaled)["crack_id"], verdict="confirmed")
    assert not trend(scaled)["needs_review"]


def test_photos_that_agree_make_a_find_sure(scaled, seen_as):
    seen_as(0.8)
    seen_as(0.8, name="b")
    row = trend(scaled)
    assert (row["confidence"], row["needs_review"]) == (pytest.approx(16 / 17), False)


def test_one_photo_against_casts_doubt_and_two_outvote_a_find(scaled, seen_as):
    path = seen_as(0.99)
    seen_as(LineKind.SHADOW, name="b")
    assert "does not show so in 1 other photo" in trend(scaled)["review_reason"]
    assert verdict(scaled) == ("medium", 5)
    seen_as(LineKind.SHADOW, name="c")
    assert verdict(scaled) == ("none", 10)
    assert [row["state"] for row in scaled.rows("cracks")] == ["none"]
    assert scaled.column("state")[path] == "none"


def test_photos_that_merely_miss_a_crack_never_take_it_away(scaled, seen_as):
    seen_as(0.99)
    for name in "bcd":
        seen_as(LineKind.OTHER, name=name)
    assert (verdict(scaled), trend(scaled)["needs_review"]) == (("medium", 5), True)


def test_a_later_inspection_has_no_vote(scaled, seen_as):
    seen_as(0.99)
    for name in "abc":
        seen_as(LineKind.MARK, 2021, name)
    assert verdict(scaled) == ("medium", 5)


def test_broken_concrete_is_listed_until_its_place_is_seen_again(scaled, seen_as, tmp_path):
    path = seen_as(LineKind.BROKEN_CONCRETE)
    assert (verdict(scaled), reason(scaled)) == (("unrated", 6), "broken concrete in 1 file")
    assert scaled.column("rejected_kinds") == {path: ["broken_concrete"]}
    assert scaled.column("needs_review") == {path: True}
    assert not scaled.rows("cracks")
    write_page(
        Site(scaled.tables, scaled.archive, locate(tmp_path), Settings()),
        (Tables(scaled.tables).bridges()[0], []),
    )
    (page,) = (tmp_path / "bridges").iterdir()
    assert all(part in page.read_text() for part in ("Broken concrete", path, "<polyline"))
    seen_as(0.99, 2021, wall=surface(1))
    assert verdict(scaled) == ("unrated", 6)
    seen_as(0.99, 2022, wall=surface())
    assert verdict(scaled) == ("none", 10)
