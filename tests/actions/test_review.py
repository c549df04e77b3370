import pytest

from crackfleet.actions.export import export
from crackfleet.errors import BadFileError, UsageError
from crackfleet.records import Verdict
from crackfleet.scoring.correction_files import CorrectionEntry, read_entries
from crackfleet.scoring.corrections import store_corrections
from crackfleet.training.label_formats import read_labels
from crackfleet.training.segmenter.evaluate import evaluate_segmenter
from tests.site import crackfleet, photo
from tests.years import cracked, history, line, visit

NEW_MODEL = {"detection": {"threshold": 0.6}}
BLIND_MODEL = {"detection": {"min_length_px": 5000}}


@pytest.fixture
def seen(site):
    """A line of 0.6 mm, in one inspection."""
    site.put("inspection.yaml", "mm_per_px: 0.1")
    history(site, [6])
    site.score()
    return site


def say(site, verdict, gauge_mm=None, which=-1):
    return store_corrections(
        site.tables, [CorrectionEntry(site.rows("cracks")[which]["crack_id"], verdict, gauge_mm)]
    )


def state(site):
    return site.rows("bridges")[0]["state"]


def test_a_dismissal_holds_after_a_new_inspection_and_a_rescore(seen):
    options = "--crack", seen.rows("trends")[0]["track_id"], "--verdict", "not-a-crack"
    assert crackfleet("review", seen.tables, *options, "--by", "Someone").returncode == 0
    assert (state(seen), seen.rows("trends"), seen.score().bridges) == ("none", [], 0)
    visit(seen, 2021, cracked(6))
    for settings, rescore in ((None, False), (NEW_MODEL, True)):
        seen.score(settings, rescore=rescore)
        assert (state(seen), seen.rows("readings")) == ("none", [])
        assert set(seen.column("state").values()) == {"none"}
        marks = [(row["review"], row["model_state"]) for row in seen.rows("cracks")]
        assert marks == [("not_a_crack", "medium")] * 2
    (correction,) = seen.rows("corrections")
    assert (correction["made_by"], correction["track_id"]) == ("Someone", options[1])
    say(seen, Verdict.UNDO)
    assert state(seen) == "medium"


def test_a_dismissed_joint_cannot_hide_a_crack_that_joins_it(seen):
    say(seen, Verdict.NOT_A_CRACK)
    branch = line(170, 1.9, seed=1)
    visit(seen, 2021, cracked(6, branch - branch[0] + line()[600], cracked(6)))
    seen.score()
    assert (state(seen), seen.rows("trends")[0]["review"]) == ("medium", "reopened")


def test_a_confirmed_crack_outlasts_a_model_that_misses_it(seen):
    old_id = seen.rows("cracks")[0]["crack_id"]
    seen.score(BLIND_MODEL, rescore=True)
    assert state(seen) == "none"
    store_corrections(
        seen.tables, [CorrectionEntry(old_id, Verdict.CONFIRMED, bridge_id="1")]
    )  # from an old report
    assert state(seen) == "medium"
    say(seen, Verdict.UNDO)
    assert seen.rows("cracks") == []


def test_a_gauge_reading_sets_the_state_and_scales_later_photos(seen):
    say(seen, Verdict.GAUGE, 1.4)
    (crack,) = seen.rows("cracks")
    assert (crack["state"], crack["max_width_mm"]) == ("macro", pytest.approx(1.4))
    assert crack["model_max_width_mm"] == pytest.approx(0.6, rel=0.1)
    visit(seen, 2021, cracked(9))
    seen.score()
    assert [row["max_width_mm"] for row in seen.rows("readings")] == pytest.approx([1.4, 2.1], 0.08)


def test_a_review_keeps_the_limits_that_the_tables_were_scored_with(seen):
    seen.score({"limits": {"reinforced": {"medium_from_mm": 0.1, "macro_above_mm": 0.4}}})
    say(seen, Verdict.CONFIRMED)
    assert state(seen) == "macro"


def test_a_file_is_taken_as_saved_once_and_whole_or_not_at_all(site, tmp_path):
    site.put("0042/2026-05-04/a.jpg", photo())
    site.score()
    name, file = site.rows("cracks")[0]["crack_id"], tmp_path / "c.csv"
    text = (
        f"\ufeffSite visit\r\n\r\nBridge ID;Crack ID;Gauge mm;Verdict\r\n42;{name};0,45;\r\n;;;\r\n"
    )
    file.write_text(f"{text}42;absent-1;;Confirmed")
    with pytest.raises(UsageError, match="no crack absent-1"):
        store_corrections(site.tables, read_entries(file))
    file.write_text(f"{text}42;{name};;maybe")
    with pytest.raises(BadFileError, match="line 6: verdict 'maybe'"):
        read_entries(file)
    assert site.rows("corrections") == []
    file.write_text(text)
    assert [store_corrections(site.tables, read_entries(file)) for _ in range(2)] == [1, 0]
    assert state(site) == "medium"  # it had no scale


def test_corrections_become_training_labels(site, tmp_path, monkeypatch):
    monkeypatch.setattr("crackfleet.reporting.labels.is_held_out", lambda key: False)
    for seed in range(3):
        site.put(f"1/2026-05-04/{seed}.jpg", photo(seed))
    site.score()
    say(site, Verdict.NOT_A_CRACK, which=0)
    say(site, Verdict.CONFIRMED, which=1)
    export(site.tables, tmp_path / "labels", format="labels")
    dismissed, confirmed = read_labels(tmp_path / "labels")
    assert (dismissed.cracked, confirmed.cracked) == (False, True)
    grey, mask = confirmed.load()
    assert grey[mask > 0].mean() < 0.7 * grey.mean()


@pytest.mark.parametrize("held_out", [False, True])
def test_labels_hold_only_what_was_reviewed(site, tmp_path, monkeypatch, held_out):
    monkeypatch.setattr("crackfleet.reporting.labels.is_held_out", lambda key: held_out)
    wall = cracked(4, line(y=-50, heading=0), cracked(6, line(y=50, heading=0, seed=1)))
    visit(site, 2026, wall)
    site.score()
    say(site, Verdict.NOT_A_CRACK, which=0)
    export(site.tables, tmp_path / "labels", format="labels")
    (row,) = read_labels(tmp_path / "labels")
    grey, mask = row.load()
    assert (row.cracked, mask is None or mask.any()) == (False, held_out)
    is_ignored = row.ignored(grey.shape)[grey < 60] > 0
    assert 0.2 < is_ignored.mean() < 0.6  # the thinner, unreviewed crack
    say(site, Verdict.CONFIRMED, which=1)
    export(site.tables, tmp_path / "labels", format="labels")
    found = evaluate_segmenter(tmp_path / "labels", split="all")
    assert (found["cracked_found"], found["sound_flagged"]) == (1, 1)
    assert (found["centreline_f1"] is None) == held_out
