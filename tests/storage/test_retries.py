import itertools

import pytest
import s3fs

from crackfleet.errors import ConflictError, StorageError, UnavailableError
from crackfleet.storage import locate, retries, s3
from tests.servers import Gate, free_port
from tests.site import Site, photo


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(s3, "with_retries", retries.Retrier())
    monkeypatch.setattr(s3, "BOTOCORE_ATTEMPTS", 1)
    monkeypatch.setattr(s3fs.S3FileSystem, "retries", 1)
    monkeypatch.setattr(retries, "FIRST_PAUSE_S", 0.001)


@pytest.fixture
def gate(bucket, minio, monkeypatch):
    with Gate(minio, lambda method, path: None) as gate:
        monkeypatch.setenv("AWS_ENDPOINT_URL", gate.url)
        yield gate


def test_refused_calls_change_nothing(site, bucket, gate):
    remote = Site(f"{bucket}/archive", f"{bucket}/tables")
    answers = itertools.cycle([(503, "ServiceUnavailable"), (500, "InternalError"), None])
    for each in (site, remote):
        each.put("1/2026-05-04/a.jpg", photo())
    gate.refuse = lambda method, path: next(answers)
    assert site.score().outcome == remote.score().outcome == "done"
    assert remote.snapshot() == site.snapshot()
    assert gate.refused > 50


def test_a_long_outage_is_waited_for_once(bucket, gate, monkeypatch):
    monkeypatch.setattr(retries, "GIVE_UP_AFTER_S", 0.3)
    file = locate(bucket) / "a"
    file.write(b"")
    gate.refuse = lambda method, path: (503, "ServiceUnavailable")
    with pytest.raises(UnavailableError):
        file.read()
    assert gate.refused > 2
    gate.refused = 0
    with pytest.raises(UnavailableError):
        file.read()
    assert gate.refused == 1


def test_a_refusal_for_good_is_not_tried_again(bucket, gate):
    (locate(bucket) / "a").write(b"")
    gate.refuse = lambda method, path: (403, "AccessDenied")
    with pytest.raises(StorageError, match="denied"):
        (locate(bucket) / "a").read()
    assert gate.refused == 1


def test_a_store_that_never_answered_is_not_waited_for(bucket, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setattr(retries, "GIVE_UP_AFTER_S", float("inf"))
    with pytest.raises(UnavailableError, match="connect"):
        (locate(bucket) / "a").read()


def test_a_write_is_dropped_if_the_lock_went_while_it_waited(bucket, gate):
    def check():
        if gate.refused:
            raise ConflictError("lost")

    file = locate(bucket) / "a"
    file.write(b"the other run's")
    gate.refuse = lambda method, path: None if gate.refused else (503, "ServiceUnavailable")
    with pytest.raises(ConflictError):
        file.write(b"stale", check=check)
    assert file.read() == b"the other run's"
