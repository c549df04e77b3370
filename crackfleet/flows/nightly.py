"""This module defines the nightly Prefect flow. Import it only inside `server.prefect_api`."""

import logging
import time
from contextlib import ExitStack, suppress
from typing import Any
from zoneinfo import ZoneInfo

from prefect import State, flow, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.runtime import flow_run, task_run
from prefect.states import Cancelled, Failed

import crackfleet
from crackfleet.actions.alerts import announce
from crackfleet.errors import ConflictError, CrackfleetError, TransientError
from crackfleet.flows.failures import report_failure, resend_failures
from crackfleet.flows.night_settings import Night, failure_webhook
from crackfleet.flows.summary import summary
from crackfleet.pipelines.jobs import score_as_job
from crackfleet.scoring.engine import OnProgress
from crackfleet.scoring.run import Preview, Request, preview
from crackfleet.tables.folder import safe_name
from crackfleet.tables.schema import Outcome, RunRow
from crackfleet.words import count

LOG_EVERY_S = 300

log = logging.getLogger(__name__)


class NightRun:
    """A night run holds the state that one night's tasks share.

    They keep it here because Prefect copies and inspects whatever tasks pass to each other.
    """

    def __init__(self, night: Night) -> None:
        self.night, self._started = night, time.monotonic()
        self.found: Preview | None = None

    def request(self) -> Request:
        """Returns a request for only the hours that are left, so retries do not prolong the run."""
        night, spent_hours = self.night, (time.monotonic() - self._started) / 3600
        return Request(
            night.archive,
            night.tables.root,
            night.settings,
            max_hours=max(night.settings.nightly.max_hours - spent_hours, 0),
            settle_minutes=night.settings.nightly.settle_minutes,
        )


def _is_transient(task: Any, task_run: Any, state: State[Any]) -> bool:
    return isinstance(state.result(raise_on_failure=False), TransientError)


@task(name="find-uploads", cache_policy=NO_CACHE, retry_condition_fn=_is_transient)
def find_uploads(tonight: NightRun) -> int:
    """Lists the archive, and returns the number of files that need to be opened."""
    tonight.found = preview(tonight.request())
    files = sum(len(plan.tasks) for plan in tonight.found.plans)
    log.info("%s to open.", count(files, "file"))
    return files


@task(name="score-and-update-trends", cache_policy=NO_CACHE, retry_condition_fn=_is_transient)
def score_uploads(tonight: NightRun) -> RunRow:
    """Scores the new files, on a cluster if the settings name one, and updates the trends.

    The two are one task because each bridge's trends follow as soon as its files are scored.
    """
    night = tonight.night
    if night.cluster_file:
        with night.cluster_file.up(keep=night.settings.nightly.keep_cluster) as address:
            return score_as_job(address, tonight.request())
    if night.job_server:
        return score_as_job(night.job_server, tonight.request())
    return _run_here(tonight)


@task(name="update-trends", cache_policy=NO_CACHE, retry_condition_fn=_is_transient)
def update_trends(tonight: NightRun) -> RunRow:
    """Applies edited sidecars and limits when there is no file to open, which needs no cluster."""
    return _run_here(tonight, "local")


def _run_here(tonight: NightRun, address: str | None = None) -> RunRow:
    """Scores with this process as the driver. Only the first try reuses the night's listing."""
    listing = tonight.found.listing if tonight.found and task_run.run_count == 1 else None
    request = tonight.request()
    options: Any = {"max_hours": request.max_hours, "settle_minutes": request.settle_minutes}
    options |= {"address": address, "on_progress": _progress(), "listing": listing}
    row = crackfleet.score(request.archive, request.out, request.settings, **options)
    if row.outcome is Outcome.FAILED:
        raise TransientError(row.error)
    return row


def _progress() -> OnProgress:
    """Returns a progress callback that logs a line at most every `LOG_EVERY_S` seconds."""
    logged_at = time.monotonic()

    def note(done: int, total: int) -> None:
        nonlocal logged_at
        if time.monotonic() - logged_at > LOG_EVERY_S:
            logged_at = time.monotonic()
            log.info("%s of %s.", f"{done:,}", count(total, "file"))

    return note


@task(name="send-alerts", cache_policy=NO_CACHE, retry_condition_fn=_is_transient)
def send_alerts(tonight: NightRun) -> None:
    if send := tonight.night.webhook:
        resend_failures(tonight.night.tables.root.url, send)
        log.info("Sent %s.", count(announce(tonight.night.tables, send), "alert"))


@task(name="refresh-report", cache_policy=NO_CACHE, retry_condition_fn=_is_transient)
def refresh_report(tonight: NightRun) -> None:
    night = tonight.night
    out = night.settings.nightly.report or night.tables.root / "report"
    address = "local" if night.job_server else None
    built = crackfleet.report(night.tables.root, out, night.settings, address=address)
    log.info("Built %s of %s.", count(built.rebuilt, "page"), built.front_page)


@task(name="publish-summary", cache_policy=NO_CACHE, retry_condition_fn=_is_transient)
def publish_summary(tonight: NightRun, row: RunRow) -> None:
    night = tonight.night
    day = flow_run.scheduled_start_time.astimezone(ZoneInfo(night.settings.nightly.timezone)).date()
    key = safe_name(night.tables.root.url).lower()
    create_markdown_artifact(summary(day.isoformat(), row, night.tables), key=key)


def _on_failure(flow: Any, flow_run: Any, state: State[Any]) -> None:
    if send := failure_webhook(flow_run.parameters):
        cause = state.message or "no reason is known"
        report_failure(flow_run.parameters["out"], str(flow_run.id), cause, send)


def _on_crash(flow: Any, flow_run: Any, state: State[Any]) -> None:
    """Reports the failure, and takes down a cluster that the run may have left up.

    The process that serves the schedule calls this when a run's own process was killed.
    """
    _on_failure(flow, flow_run, state)
    night = Night(**flow_run.parameters)
    if night.cluster_file and not night.settings.nightly.keep_cluster:
        with suppress(ConflictError), night.lock():
            night.cluster_file.down()


@flow(name="crackfleet-nightly", on_failure=[_on_failure], on_crashed=[_on_crash])
def nightly(
    archive: str, out: str, config: str | None = None, max_hours: float | None = None
) -> RunRow | State[Any]:
    """Scores new uploads, sends alerts, publishes a summary and refreshes the report.

    The settings file is read anew each night, and its secrets stay out of Prefect.
    """
    try:
        return _work(NightRun(Night(archive, out, config, max_hours)))
    except CrackfleetError as error:
        return Failed(message=str(error), data=error)


def _work(tonight: NightRun) -> RunRow | State[Any]:
    """Runs the night's tasks in order, with the retries that the settings ask for."""
    delays = list(tonight.night.settings.nightly.retry_after_s)
    retrying: dict[str, Any] = {"retries": len(delays), "retry_delay_seconds": delays or 0}
    files = find_uploads.with_options(**retrying)(tonight)
    with ExitStack() as stack:
        try:  # before any `ray up`, which would restart the cluster under the other run
            stack.enter_context(tonight.night.lock())
        except ConflictError as error:
            return Cancelled(message=str(error))
        try:
            row = (score_uploads if files else update_trends).with_options(**retrying)(tonight)
        finally:  # also of the bridges that a failed run did finish
            briefly: dict[str, Any] = retrying | {"retries": min(len(delays), 1)}
            if send_alerts.with_options(**briefly)(tonight, return_state=True).is_failed():
                log.warning("The alerts that were not delivered will be sent by the next run.")
        publish_summary.with_options(**retrying)(tonight, row)
        refresh_report.with_options(**retrying)(tonight)
    return row
