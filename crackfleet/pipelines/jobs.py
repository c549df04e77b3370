"""This module runs `score` as a Ray job, whose driver is on the head and has its credentials."""

import logging
import os
import shlex
import time
from contextlib import suppress
from typing import Any

from crackfleet.errors import EXIT_FAULTS, EXIT_USAGE, TransientError, UsageError
from crackfleet.host import environment
from crackfleet.pipelines.cluster import last_line
from crackfleet.scoring.run import Request
from crackfleet.storage import locate
from crackfleet.tables.folder import Tables
from crackfleet.tables.schema import RunRow

POLL_S = 2.0
SILENCE_S = 120  # from the job server, before the job is given up

log = logging.getLogger(__name__)


def score_as_job(address: str, request: Request) -> RunRow:
    """Submits the job, waits for it and returns its run. If this process stops, so does the job."""
    tables = Tables(locate(request.out))
    runs_before = len(tables.runs())
    with environment(RAY_AUTH_MODE=os.environ.get("RAY_AUTH_MODE", "token")):
        from ray.job_submission import JobSubmissionClient

        try:
            client = JobSubmissionClient(address)
            job_id = client.submit_job(entrypoint=shlex.join(_command(request, tables)))
        except Exception as error:  # Ray raises no kind of its own for these
            raise TransientError(f"cannot submit a job to {address}: {error}") from None
        log.info("Scoring as Ray job %s.", job_id)
        try:
            job = _wait(client, job_id)
        except BaseException:
            with suppress(Exception):
                client.stop_job(job_id)
            raise
    if job.driver_exit_code not in (0, EXIT_FAULTS) or len(runs := tables.runs()) == runs_before:
        cause = last_line(job.message or "it gave no reason").removeprefix("error: ")
        kind = UsageError if job.driver_exit_code == EXIT_USAGE else TransientError
        raise kind(f"Ray job {job_id} {job.status.lower()}: {cause}")
    return runs[-1]


def _command(request: Request, tables: Tables) -> list[str]:
    """Writes the settings where the job can read them, and returns the job's command line."""
    settings = tables.store / "job-settings.json"  # JSON is YAML
    hidden: Any = {"nightly": True, "cluster": {"address"}}
    settings.write(request.settings.model_dump_json(exclude=hidden, exclude_unset=True).encode())
    return [
        *("python", "-m", "crackfleet", "score", locate(request.archive).url),
        *("--out", tables.root.url, "--config", settings.url, "--address", "auto"),
        *("--settle-minutes", str(request.settle_minutes)),
        *(() if request.max_hours is None else ("--max-hours", str(request.max_hours))),
    ]


def _wait(client: Any, job_id: str) -> Any:
    heard = time.monotonic()
    while True:
        try:
            job = client.get_job_info(job_id)
            if job.status.is_terminal():
                return job
            heard = time.monotonic()
        except (OSError, RuntimeError) as error:
            if time.monotonic() - heard > SILENCE_S:
                raise TransientError(f"lost Ray job {job_id}: {error}") from None
        time.sleep(POLL_S)
