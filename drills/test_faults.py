"""The real command on MinIO, with something going wrong. The tables must equal a clean run's."""

import json
import os
import random
import subprocess
import time
from contextlib import suppress

import psutil
import pytest

from drills.fleet import LARGE, clean_tables, differences, fill, has_begun, large_photo
from tests.servers import Gate, wait_for
from tests.site import COMMAND, Site, photo


@pytest.fixture
def site(bucket):
    site = Site(f"{bucket}/archive", f"{bucket}/tables")
    fill(site.archive)
    return site


def start(site, **variables):
    command = [*COMMAND, "score", site.archive.url, "--out", site.tables.url, "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, env=os.environ | variables, **pipes)


def finish(run, status=0):
    printed, log = run.communicate(timeout=400)
    assert run.returncode == status, log
    return json.loads(printed) if printed else log


def workers(run):
    found = []
    for child in psutil.Process(run.pid).children(recursive=True):
        with suppress(psutil.Error):
            found += [child] if "PoolActor" in " ".join(child.cmdline()) else []
    return found


def test_a_worker_is_killed(site):
    run = start(site)
    wait_for(lambda: has_begun(site))
    workers(run)[0].kill()
    assert finish(run)["failed"] == 0
    assert not (found := differences(site, clean_tables())), str(found)


def test_the_driver_is_killed_between_two_tables_of_a_bridge(site, minio):
    def kill_at_trends(method, path):
        if method == "PUT" and "/trends/bridge-" in path:
            run.kill()
            return 500, "InternalError"
        return None

    with Gate(minio, kill_at_trends) as gate:
        run = start(site, AWS_ENDPOINT_URL=gate.url)
        assert run.wait(200) == -9
    assert site.rows("cracks")
    assert not site.rows("trends")
    finish(start(site))  # it waits out the dead run's lease
    assert not (found := differences(site, clean_tables())), str(found)


def test_minio_is_away_for_30_s(site, minio):
    run = start(site)
    wait_for(lambda: has_begun(site))
    minio.kill()
    time.sleep(30)
    assert run.poll() is None
    minio.start()
    assert finish(run)["failed"] == 0
    assert not (found := differences(site, clean_tables())), str(found)


def test_a_third_of_all_calls_get_503(site, minio):
    rng = random.Random(0)

    def sometimes(method, path):
        return rng.choice([None] * 4 + [(503, "SlowDown"), (503, "ServiceUnavailable")])

    with Gate(minio, sometimes) as gate:
        assert finish(start(site, AWS_ENDPOINT_URL=gate.url))["failed"] == 0
    assert gate.refused > 50
    assert not (found := differences(site, clean_tables())), str(found)


def test_the_disk_is_full(site, tmp_path):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1500k", "small", tmp_path], check=True)
    try:
        site = Site(site.archive, tmp_path / "tables")
        log = finish(start(site), status=1)
        assert "No space left on device" in log.splitlines()[-1]
        assert "Traceback" not in log
        site.snapshot()  # every file that is there can be read
        subprocess.run(["mount", "-o", "remount,size=100m", tmp_path], check=True)
        finish(start(site))
        assert not (found := differences(site, clean_tables())), str(found)
    finally:
        subprocess.run(["umount", tmp_path], check=True)


def test_two_runs_start_at_once(site):
    runs = [start(site), start(site)]
    logs = [run.communicate(timeout=300)[1] for run in runs]
    assert sorted(run.returncode for run in runs) == [0, 1]
    assert "another run is writing" in "".join(logs)
    assert not (found := differences(site, clean_tables())), str(found)


def test_files_are_replaced_in_mid_run(site, minio):
    drafts = {0: photo(1), 39: large_photo(39)[:-1] + b"x"}  # another size, and the same size
    for number, draft in drafts.items():
        site.put(LARGE.format(number), draft)

    def replace_before_the_first_read(method, path):
        while path.lower().endswith(".jpg") and drafts:
            number, _ = drafts.popitem()
            site.put(LARGE.format(number), large_photo(number))

    with Gate(minio, replace_before_the_first_read) as gate:
        assert finish(start(site, AWS_ENDPOINT_URL=gate.url), status=3)["failed"] == 1
    assert finish(start(site))["opened"] == 2
    assert not (found := differences(site, clean_tables())), str(found)


def test_a_file_that_always_kills_its_worker_is_one_failed_row_and_the_night_goes_on(
    site, minio, tmp_path
):
    def kill_the_reader(method, path):
        if path.endswith("poison.jpg"):
            for worker in workers(run):
                with suppress(psutil.Error):
                    worker.kill()

    site.put("000600/2026-05-04/poison.jpg", photo())
    (tmp_path / "night.yaml").write_text("nightly: {settle_minutes: 0}")
    command = [*COMMAND, "nightly", site.archive.url, "--out", site.tables.url, "--once", "--json"]
    with Gate(minio, kill_the_reader) as gate:
        run = subprocess.Popen(
            [*command, "--config", tmp_path / "night.yaml"],
            env=os.environ | {"AWS_ENDPOINT_URL": gate.url, "PREFECT_HOME": str(tmp_path)},
            stdout=subprocess.PIPE,
        )
        assert finish(run, status=3)["failed"] == 1
    faulty = [row for row in site.rows("observations") if row["status"] != "scored"]
    assert [(row["bridge_id"], row["status"]) for row in faulty] == [("000600", "failed")]
    assert site.rows("trends") == clean_tables()["trends"]
