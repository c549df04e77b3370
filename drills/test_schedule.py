"""A schedule that fires every minute, on a real `prefect server` and on the embedded one."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import httpx
import psutil
import pytest

from tests.servers import Receiver, answers, free_port, wait_for
from tests.site import COMMAND, Site, photo


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "prefect"))
    (tmp_path / "night.yaml").write_text(
        "nightly: {cron: '* * * * *', timezone: America/Anchorage, settle_minutes: 0}"
    )
    site = Site(tmp_path / "archive", tmp_path / "tables")
    site.put("inspection.yaml", "mm_per_px: 0.3")
    site.put("1/2026-05-04/a.jpg", photo(1))
    site.put("1/2026-05-04/b.jpg", photo(2))
    return site


@contextmanager
def running(*command, **variables):
    process = subprocess.Popen(command, env=os.environ | variables)
    try:
        yield process
    finally:
        children = psutil.Process(process.pid).children(recursive=True)
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(30)
        for each in (process, *children):
            with suppress(psutil.Error):
                each.kill()


def serving(site, **variables):
    places = site.archive.url, "--out", site.tables.url
    config = site.archive.parent / "night.yaml"
    return running(*COMMAND, "nightly", *places, "--config", config.url, **variables)


def finished(site):
    return [run for run in site.rows("runs") if run["finished_at"]]


def test_a_server_fires_twice_and_the_second_run_scores_only_the_upload(site):
    port = free_port()
    api = f"http://127.0.0.1:{port}/api"
    start = sys.executable, "-m", "prefect", "server", "start", "--no-ui", "--port", str(port)
    quiet = {"PREFECT_SERVER_ANALYTICS_ENABLED": "false", "DO_NOT_TRACK": "1"}

    def listed(kind):
        return httpx.post(f"{api}/{kind}/filter", json={}).json()

    with running(*start, **quiet), Receiver() as hook:
        wait_for(lambda: answers(f"{api}/health"))
        secret = f"{hook.url}/a-secret"
        with serving(site, PREFECT_API_URL=api, CRACKFLEET_WEBHOOK=secret):
            wait_for(lambda: finished(site), 200)
            site.put("2/2026-06-01/c.jpg", photo(3))
            wait_for(lambda: len(listed("artifacts")) == 2, 200, pause_s=1)
            assert [(run["opened"], run["bridges"]) for run in finished(site)] == [(2, 1), (1, 1)]
            assert [alert["kind"] for alert in hook.taken] == ["digest", "crack"]
            wait_for(lambda: all(run["state_type"] != "RUNNING" for run in listed("flow_runs")))
        (deployment,) = listed("deployments")
        (schedule,) = deployment["schedules"]
        assert (deployment["paused"], schedule["active"]) == (False, True)
        assert schedule["schedule"]["timezone"] == "America/Anchorage"
        assert "a-secret" not in str([deployment, listed("logs"), listed("flow_runs")])


def test_the_embedded_server_catches_up_a_missed_run_and_reports_a_killed_one(site):
    def at_second(second):
        time.sleep((second - time.time()) % 60)

    with Receiver() as hook:
        with serving(site, CRACKFLEET_WEBHOOK=hook.url) as server:
            wait_for(lambda: site.rows("runs"), 200)
            for child in psutil.Process(server.pid).children():
                child.kill()
            wait_for(lambda: hook.taken)
        assert [alert["kind"] for alert in hook.taken] == ["failure"]
        at_second(1)  # a run has just fallen due
        restarted = time.time()
        with serving(site):
            (run,) = wait_for(lambda: finished(site), 200)
    assert run["started_at"].timestamp() - restarted < 55  # before the next was due
    assert set(site.column("status").values()) == {"scored"}
