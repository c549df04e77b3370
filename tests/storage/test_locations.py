import os
import threading
import time

import pytest
import s3fs

from crackfleet.errors import ConflictError, MissingError, StorageError, UsageError
from crackfleet.storage import lease, locate
from crackfleet.storage.s3 import _is_cold
from tests.site import Site, crackfleet, photo

NAMES = ["a b/[1]*.jpg", "a b/1x.jpg", "橋/50% #2+?.jpg", "top.csv"]


@pytest.fixture(params=["disk", "s3"])
def folder(request, tmp_path):
    return locate(tmp_path if request.param == "disk" else request.getfixturevalue("bucket")) / "f"


@pytest.fixture
def quick_leases(monkeypatch):
    monkeypatch.setattr(lease, "RENEW_S", 0.1)
    monkeypatch.setattr(lease, "EXPIRY_S", 2.0)


def test_any_name_is_written_listed_read_and_deleted_literally(folder):
    (folder.parent / "f2/other.jpg").write(b"")
    for name in NAMES:
        (folder / name).write(name.encode())
    assert sorted(entry.path for entry in folder.walk()) == sorted(NAMES)
    assert all((folder / name).read() == name.encode() for name in NAMES)
    assert folder.names() == ["top.csv"]
    (folder / NAMES[0]).delete()
    assert [entry.path for entry in folder.walk(lambda name: name == "橋")] == [NAMES[1], "top.csv"]
    with pytest.raises(MissingError):
        (folder / NAMES[0]).read()


def test_a_live_holder_keeps_the_lock_and_then_frees_it(folder, quick_leases):
    with (
        (folder / "lock").lock(),
        pytest.raises(ConflictError, match="another run"),
        (folder / "lock").lock(),
    ):
        pass
    with (folder / "lock").lock() as check:
        assert check() is None


def test_a_dead_holder_is_waited_out(bucket, quick_leases):
    lock = locate(bucket) / "lock"
    lock.write(b"left by a killed run")
    with lock.lock():
        assert lock.read() != b"left by a killed run"


def test_a_holder_that_was_replaced_may_not_write(bucket, quick_leases):
    lock = locate(bucket) / "lock"
    with lock.lock() as check:
        lock.write(b"another run")
        time.sleep(lease.EXPIRY_S / 2)
        with pytest.raises(ConflictError):
            check()
    assert lock.read() == b"another run"


def test_of_racing_writers_one_wins(bucket, quick_leases):
    barrier, winners = threading.Barrier(4), []

    def race():
        barrier.wait()
        try:
            with (locate(bucket) / "lock").lock():
                winners.append(1)
                barrier.wait()
        except ConflictError:
            barrier.wait()

    threads = [threading.Thread(target=race) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert winners == [1]


def test_a_listing_goes_past_one_page(bucket):
    s3fs.S3FileSystem(skip_instance_cache=True).pipe({f"{bucket}/{n}": b"" for n in range(1005)})
    assert len({entry.path for entry in locate(bucket).walk()}) == 1005


def test_a_listing_gives_the_time_of_an_upload(bucket):
    (locate(bucket) / "a.jpg").write(b"x")
    (entry,) = locate(bucket).walk()
    assert entry.modified_s == pytest.approx(time.time(), abs=300)


def test_only_unrestored_archive_classes_are_cold():
    assert _is_cold(
        {"StorageClass": "DEEP_ARCHIVE", "RestoreStatus": {"IsRestoreInProgress": True}}
    )
    assert not _is_cold({"StorageClass": "GLACIER", "RestoreStatus": {"RestoreExpiryDate": 1}})
    assert not _is_cold({"StorageClass": "GLACIER_IR"})


def test_links_are_followed_but_not_in_circles(tmp_path):
    (locate(tmp_path) / "real/a.jpg").write(b"")
    os.symlink(tmp_path, tmp_path / "real/loop")
    os.symlink(tmp_path / "real", tmp_path / "linked")
    os.symlink(tmp_path / "nowhere", tmp_path / "unmounted")
    problems = {entry.path: entry.problem for entry in locate(tmp_path).walk()}
    assert problems == {
        "linked/a.jpg": None,
        "real/a.jpg": None,
        "unmounted": "it is a link to nothing",
    }


def test_other_schemes_are_refused():
    with pytest.raises(UsageError, match="s3://"):
        locate("gs://bucket/x")


def test_s3_gives_the_same_tables_as_a_disk(site, bucket):
    remote = Site(f"{bucket}/archive/", f"{bucket}/tables")
    for each in (site, remote):
        each.put("000123/2026-05-04 [pier]/a+b.JPG", photo())
        each.put("000123/2026-05-04 [pier]/cut.jpg", photo()[:999])
        each.put("000123/inspection.yaml", "mm_per_px: 0.1")
        each.score()
    assert remote.snapshot() == site.snapshot()
    assert (remote.score().bridges, remote.opened) == (0, [])
    with pytest.raises(StorageError, match="no photos"):
        Site(f"{bucket}/archiv", remote.tables).score()


@pytest.mark.parametrize(
    ("suffix", "variables", "cause"),
    [
        ("-wrong", {}, "no such bucket"),
        ("/wrong", {}, "no photos"),
        ("", {"AWS_SECRET_ACCESS_KEY": "wrong"}, "secret is wrong"),
        ("", {"AWS_ACCESS_KEY_ID": "wrong"}, "access key"),
        ("", {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}, "no credentials"),
    ],
)
def test_a_wrong_bucket_or_secret_gives_one_line(bucket, tmp_path, suffix, variables, cause):
    done = crackfleet("score", bucket + suffix, "--out", tmp_path / "t", env=os.environ | variables)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in line
    assert not (tmp_path / "t").exists()
