"""A run that stops at any write, and is run again, ends like one that was left alone."""

import itertools
import shutil

import pytest

from crackfleet.errors import ConflictError
from crackfleet.scoring import engine
from crackfleet.storage.local import LocalLocation
from crackfleet.tables.folder import Tables
from tests.site import photo

OTHER_MODEL = {"detection": {"threshold": 0.45}}


class Killed(BaseException):
    pass


def die_after(patch, changes):
    """From then on nothing more reaches the disk, as after SIGKILL."""
    counter = itertools.count()
    for name, method in (("write", LocalLocation.write), ("delete", LocalLocation.delete)):

        def change(*arguments, real=method):
            if next(counter) >= changes:
                raise Killed
            real(*arguments)

        patch.setattr(LocalLocation, name, change)


@pytest.mark.parametrize("options", [{}, {"rescore": True}, {"prune": True}], ids=str)
def test_a_kill_at_any_write_loses_nothing(site, monkeypatch, options):
    monkeypatch.setattr(engine, "MAX_BATCH_BYTES", 1)
    for seed, path in enumerate(["1/2025-05-04/a.jpg", "2/2025-05-04/c.jpg", "2/2025-05-04/d.jpg"]):
        site.put(path, photo(seed))
    site.score()
    site.move("1/2025-05-04/a.jpg", "1/2025-05-04/moved.jpg")
    site.put("1/2026-05-04/new.jpg", photo(5))
    site.put("1/inspection.yaml", "mm_per_px: 0.1")
    site.remove("2/2025-05-04/d.jpg")

    def copy(name):
        shutil.copytree(site.tables.url, site.beside(name).tables.url)
        return site.beside(name)

    clean = copy("clean")
    clean.score(OTHER_MODEL, **options)
    for changes in itertools.count():
        killed = copy(f"killed-{changes}")
        try:
            with monkeypatch.context() as patch:
                die_after(patch, changes)
                killed.score(OTHER_MODEL, **options)
            break
        except Killed:
            paths = [row["path"] for row in killed.rows("observations")]
            assert len(paths) == len(set(paths))
            killed.score(OTHER_MODEL, **options)
            assert killed.snapshot() == clean.snapshot()
    assert changes > 12


@pytest.mark.parametrize("rescore", [False, True])
def test_finished_batches_are_not_repeated(site, monkeypatch, rescore):
    monkeypatch.setattr(engine, "MAX_BATCH_BYTES", 1)
    for seed in range(5):
        site.put(f"1/2026-05-04/{seed}.jpg", photo(seed))
    if rescore:
        site.score()

    def dying(*arguments):
        yield from itertools.islice(site.engine(*arguments), 3)
        raise Killed

    with pytest.raises(Killed):
        site.score(engine=dying, rescore=rescore)
    site.score(rescore=rescore)
    assert site.opened == ["1/2026-05-04/3.jpg", "1/2026-05-04/4.jpg"]
    assert [run["outcome"] for run in site.rows("runs")][-2:] == ["interrupted", "done"]


def test_a_second_writer_is_turned_away(site):
    site.put("1/2026-05-04/a.jpg", photo())
    with Tables(site.tables).writing(), pytest.raises(ConflictError, match="another run"):
        site.score()
    assert site.score().scored == 1
