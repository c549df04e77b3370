"""What happens to rows as the archive changes."""

import contextlib
import random

import pytest
from PIL import Image

from crackfleet import status as status_of
from crackfleet.errors import StorageError, UsageError
from crackfleet.scoring.run import Request, preview
from crackfleet.settings import Settings
from crackfleet.storage.local import LocalLocation
from crackfleet.vision.detector import Detector
from tests.site import Site, jpeg, photo

A, B, C = "1/2025-05-04/a.jpg", "1/2026-05-04/b.jpg", "2/2026-05-04/c.jpg"
OTHER_MODEL = {"detection": {"threshold": 0.45}}


@pytest.fixture
def scored(site):
    for seed, path in enumerate((A, B, C)):
        site.put(path, photo(seed))
    site.score()
    return site


@contextlib.contextmanager
def failing_reads(path):
    read = LocalLocation.read

    def flaky(self):
        if self.url.endswith(path):
            raise StorageError("the network is away")
        return read(self)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(LocalLocation, "read", flaky)
        yield


def test_rerun_opens_no_image_and_starts_no_engine(scored):
    before = scored.snapshot()
    with failing_reads(".jpg"):
        run = scored.score(engine=lambda *_: pytest.fail("started"))
    assert (run.outcome, run.bridges, scored.snapshot()) == ("done", 0, before)


def test_only_new_and_changed_files_are_opened(scored):
    scored.put(A, photo(0, 12.0))
    scored.put("2/2026-05-04/d.jpg", photo(3))
    scored.score()
    assert scored.opened == ["2/2026-05-04/d.jpg", A]
    assert [round(r["width_px"]) for r in scored.rows("cracks") if r["path"] == A] == [12]


def test_bad_files_get_a_reason_and_stop_nothing(site):
    thermal = jpeg(Image.new("L", (640, 512)), xmp=b"<s:CameraSource>INFRARED</s:CameraSource>")
    files = {
        "1/2026-05-04/good.JPG": (photo(), "scored", None),
        "1/2026-05-04/cut.jpg": (photo()[:9000], "rejected", "truncated"),
        "1/2026-05-04/empty.jpg": (b"", "rejected", "empty"),
        "1/2026-05-04/text.png": (b"hello", "rejected", "not a readable"),
        "1/2026-05-04/thermal.jpg": (thermal, "skipped", "thermal"),
        "1/2026-05-04/raw.DNG": (b"raw", "skipped", "DNG files are not read"),
        "1/04.05.2026/a.jpg": (photo(1), "rejected", "two ways"),
        "1/misc/a.jpg": (photo(2), "rejected", "date"),
        "loose.jpg": (photo(3), "rejected", "outside"),
    }
    for path, (data, _, _) in files.items():
        site.put(path, data)
    for litter in ("._good.JPG", "Thumbs.db", "@eaDir/good.jpg", "notes.txt"):
        site.put(f"1/2026-05-04/{litter}", b"x")
    run = site.score()
    assert (run.outcome, run.scored, run.rejected, run.skipped) == ("done_with_faults", 1, 6, 2)
    assert site.column("status") == {path: status for path, (_, status, _) in files.items()}
    for row in site.rows("observations"):
        cause = files[row["path"]][2]
        assert (row["state"] is None and cause in row["reason"]) if cause else row["state"]
    assert len(status_of(site.tables).faults) == 6
    site.put("1/2026-05-04/later.jpg", photo(4))
    assert (site.score().outcome, site.opened) == ("done", ["1/2026-05-04/later.jpg"])


def test_a_damaged_upload_does_not_replace_good_rows(scored):
    before = scored.rows("cracks")
    scored.put(A, photo(0)[:5000])
    assert scored.score().rejected == 1
    assert scored.rows("cracks") == before
    assert "earlier version" in status_of(scored.tables).faults[0].reason
    scored.put(A, photo(0))
    scored.score()
    assert status_of(scored.tables).faults == []


def test_a_failure_is_tried_again(scored):
    new = "1/2026-05-04/new.jpg"
    scored.put(new, photo(5))
    with failing_reads(new):
        assert scored.score().failed == 1
    assert (scored.column("status")[new], scored.column("state")[new]) == ("failed", None)
    scored.score()
    assert (scored.opened, scored.column("status")[new]) == ([new], "scored")


def test_rows_outlive_their_files_until_pruned(scored):
    before = scored.snapshot()
    scored.remove(A)
    scored.remove(C)
    scored.score()
    assert scored.snapshot() == before
    assert scored.score(prune=True, yes=True).pruned == 2
    assert {len(rows) for rows in scored.snapshot().values()} - {0} == {1}
    assert list(scored.column("state")) == [B]


def test_prune_refuses_an_empty_archive(scored):
    before = scored.snapshot()
    for path in (A, B, C):
        scored.remove(path)
    with pytest.raises(UsageError, match="every row"):
        scored.score(prune=True)
    assert scored.score().outcome == "done"
    assert scored.snapshot() == before


def test_cold_storage_keeps_rows_and_waits(scored, monkeypatch):
    before, walk = scored.rows("cracks"), LocalLocation.walk
    scored.put("1/2026-05-04/new.jpg", photo(5))
    with monkeypatch.context() as patch:
        patch.setattr(
            LocalLocation, "walk", lambda *a, **k: (e._replace(cold=True) for e in walk(*a, **k))
        )
        scored.score(OTHER_MODEL, rescore=True)
    assert (scored.opened, scored.rows("cracks")) == ([], before)
    assert "cold storage" in scored.column("reason")["1/2026-05-04/new.jpg"]
    scored.score()
    assert scored.opened == ["1/2026-05-04/new.jpg"]


def test_copies_count_once_and_moves_need_no_network(scored, monkeypatch):
    monkeypatch.setattr(Detector, "__call__", lambda *_: pytest.fail("ran the network"))
    ids = {row["crack_id"] for row in scored.rows("cracks")}
    scored.put("1/2026-05-04/copy.jpg", photo(0))
    scored.move(B, "1/2026-05-04/pier/b.jpg")
    scored.score()
    assert scored.column("reason") == {
        A: None,
        "1/2026-05-04/copy.jpg": f"a copy of {A}",
        "1/2026-05-04/pier/b.jpg": None,
        C: None,
    }
    assert sorted(row["crack_id"] for row in scored.rows("cracks")) == sorted(ids)


def test_a_renamed_folder_leaves_no_rejected_rows_behind(site):
    site.put("1/spring/a.jpg", photo())
    site.score()
    site.move("1/spring/a.jpg", A)
    site.score()
    assert site.column("status") == {A: "scored"}


def test_a_new_model_takes_a_bridge_over_at_its_next_upload(scored):
    old = scored.column("model_version")[A]
    scored.remove(A)
    scored.score(OTHER_MODEL)
    assert scored.opened == []
    scored.put("1/2026-05-04/new.jpg", photo(5))
    new = scored.score(OTHER_MODEL).model_version
    assert scored.column("model_version") == {A: old, B: new, "1/2026-05-04/new.jpg": new, C: old}
    scored.score(OTHER_MODEL, rescore=True)
    assert scored.column("model_version")[C] == new != old


def test_one_bridge_can_be_scored_alone(site):
    site.put(A, photo())
    site.put(C, photo(1))
    site.put("bridges.csv", "bridge_id,material\n2,steel")
    site.score(bridges=["2"])
    assert site.column("state") == {C: "unrated"}
    with pytest.raises(UsageError, match="no bridge 3"):
        site.score(bridges=["3"])


def test_a_preview_writes_nothing(site, tmp_path):
    site.put(A, photo())
    (plan,) = preview(Request(site.archive, site.tables, Settings())).plans
    assert len(plan.tasks) == 1
    assert not (tmp_path / "tables").exists()


def test_a_deleted_table_is_rebuilt_from_the_store(scored):
    before = scored.snapshot()
    for table in before:
        (scored.tables / table).delete_folder()
        scored.score()
        assert (scored.opened, scored.snapshot()) == ([], before)


@pytest.mark.parametrize("seed", range(4))
def test_the_order_of_uploads_does_not_matter(site, tmp_path, seed):
    files = {
        A: photo(0),
        B: photo(1),
        "1/2025-04-28/early copy.jpg": photo(1),
        "1/2025-05-16/c.jpg": photo(2),
        "1/2025-05-16/cut.jpg": photo(2)[:999],
        "1/inspection.yaml": "mm_per_px: 0.1",
        "bridges.csv": "bridge_id,material\n1,prestressed",
    }
    for path in random.Random(seed).sample(list(files), len(files)):
        site.put(path, files[path])
        with contextlib.suppress(StorageError):  # while there is no photo yet
            site.score()
    at_once = Site(site.archive, tmp_path / "at-once")
    at_once.score()
    assert site.snapshot() == at_once.snapshot()
