"""The nightly flow. Import it inside `server.prefect_api`."""

import logging
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any
from zoneinfo import ZoneInfo

from prefect import State, flow, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.runtime import flow_run, task_run
from prefect.states import Cancelled, Failed

from crackfleet.actions.alerts import announce
from crackfleet.errors import ConflictError, CrackfleetError, PassingError
from crackfleet.flows.failures import report_failure, resend_failures
from crackfleet.flows.night import Night, failure_webhook
from crackfleet.flows.summary import summary
from crackfleet.pipelines.engine import RayEngine
from crackfleet.pipelines.jobs import score_as_job
from crackfleet.scoring.run import OnProgress, Preview, Request, preview, run
from crackfleet.settings import Cluster
from crackfleet.tables.folder import safe_name
from crackfleet.tables.schema import Outcome, RunRow
from crackfleet.words import count

LOG_EVERY_S = 300

log = logging.getLogger(__name__)


class Shift:
    """One night's work. Prefect copies and inspects what tasks pass on, so they keep it here."""

    def __init__(self, night: Night) -> None:
        self.night, self._started = night, time.monotonic()
        self.found: Preview | None = None

    def request(self) -> Request:
        """With the hours that are left, so that retries do not prolong the night."""
        night, spent_hours = self.night, (time.monotonic() - self._started) / 3600
        return Request(
            night.archive,
            night.tables.root,
            night.settings,
            max_hours=max(night.settings.nightly.max_hours - spent_hours, 0),
            settle_minutes=night.settings.nightly.settle_minutes,
        )


def _is_passing(task: Any, task_run: Any, state: State[Any]) -> bool:
    return isinstance(state.result(raise_on_failure=False), PassingError)


@task(name="find-uploads", cache_policy=NO_CACHE, retry_condition_fn=_is_passing)
def find_uploads(shift: Shift) -> int:
    shift.found = preview(shift.request())
    files = sum(len(plan.tasks) for plan in shift.found.plans)
    log.info("%s to open.", count(files, "file"))
    return files


@task(name="score-and-update-trends", cache_policy=NO_CACHE, retry_condition_fn=_is_passing)
def score(shift: Shift) -> RunRow:
    """Each bridge's trends follow as soon as its files are scored, so the two are one task."""
    night = shift.night
    if night.cluster_file:
        with night.cluster_file.up(keep=night.settings.nightly.keep_cluster) as address:
            return score_as_job(address, shift.request())
    if night.job_server:
        return score_as_job(night.job_server, shift.request())
    return _run_here(shift, night.settings.cluster)


@task(name="update-trends", cache_policy=NO_CACHE, retry_condition_fn=_is_passing)
def update_trends(shift: Shift) -> RunRow:
    """With no file to open, an edited sidecar or limit needs no cluster."""
    return _run_here(shift, Cluster(address="local"))


def _run_here(shift: Shift, cluster: Cluster) -> RunRow:
    fresh = shift.found.listing if shift.found and task_run.run_count == 1 else None
    request = shift.request()
    request = replace(request, settings=request.settings.model_copy(update={"cluster": cluster}))
    with RayEngine(cluster) as engine:
        row = run(request, engine, _progress(), fresh)
    if row.outcome is Outcome.FAILED:
        raise PassingError(row.error)
    return row


def _progress() -> OnProgress:
    logged_at = time.monotonic()

    def note(done: int, total: int) -> None:
        nonlocal logged_at
        if time.monotonic() - logged_at > LOG_EVERY_S:
            logged_at = time.monotonic()
            log.info("%s of %s.", f"{done:,}", count(total, "file"))

    return note


@task(name="send-alerts", cache_policy=NO_CACHE, retry_condition_fn=_is_passing)
def send_alerts(shift: Shift) -> None:
    if send := shift.night.webhook:
        resend_failures(shift.night.tables.root.url, send)
        log.info("Sent %s.", count(announce(shift.night.tables, send), "alert"))


@task(name="refresh-report", cache_policy=NO_CACHE, retry_condition_fn=_is_passing)
def refresh_report(shift: Shift) -> None:
    from crackfleet.pipelines.report import report

    night = shift.night
    settings = night.settings
    if night.job_server:
        settings = settings.model_copy(update={"cluster": Cluster(address="local")})
    built = report(
        night.tables.root, settings.nightly.report or night.tables.root / "report", settings
    )
    log.info("Built %s of %s.", count(built.rebuilt, "page"), built.front_page)


@task(name="publish-summary", cache_policy=NO_CACHE, retry_condition_fn=_is_passing)
def publish_summary(shift: Shift, row: RunRow) -> None:
    night = shift.night
    day = flow_run.scheduled_start_time.astimezone(ZoneInfo(night.settings.nightly.timezone)).date()
    key = safe_name(night.tables.root.url).lower()
    create_markdown_artifact(summary(day.isoformat(), row, night.tables), key=key)


def _on_failure(flow: Any, flow_run: Any, state: State[Any]) -> None:
    if send := failure_webhook(flow_run.parameters):
        cause = state.message or "no reason is known"
        report_failure(flow_run.parameters["out"], str(flow_run.id), cause, send)


def _on_crash(flow: Any, flow_run: Any, state: State[Any]) -> None:
    """The process that serves the schedule runs this when a run's own process was killed."""
    _on_failure(flow, flow_run, state)
    night = Night(**flow_run.parameters)
    if night.cluster_file and not night.settings.nightly.keep_cluster:
        with suppress(ConflictError), night.lock():
            night.cluster_file.down()


@flow(name="crackfleet-nightly", on_failure=[_on_failure], on_crashed=[_on_crash])
def nightly(
    archive: str, out: str, config: str | None = None, max_hours: float | None = None
) -> RunRow | State[Any]:
    """The settings file is read anew each night, and its secrets stay out of Prefect."""
    try:
        return _work(Shift(Night(archive, out, config, max_hours)))
    except CrackfleetError as error:
        return Failed(message=str(error), data=error)


def _work(shift: Shift) -> RunRow | State[Any]:
    delays = list(shift.night.settings.nightly.retry_after_s)
    patience: dict[str, Any] = {"retries": len(delays), "retry_delay_seconds": delays or 0}
    files = find_uploads.with_options(**patience)(shift)
    with ExitStack() as stack:
        try:  # before any `ray up`, which would restart the cluster under the other run
            stack.enter_context(shift.night.lock())
        except ConflictError as error:
            return Cancelled(message=str(error))
        try:
            row = (score if files else update_trends).with_options(**patience)(shift)
        finally:  # also of the bridges that a failed run did finish
            briefly: dict[str, Any] = patience | {"retries": min(len(delays), 1)}
            if send_alerts.with_options(**briefly)(shift, return_state=True).is_failed():
                log.warning("The alerts that were not delivered will be sent by the next run.")
        publish_summary.with_options(**patience)(shift, row)
        refresh_report.with_options(**patience)(shift)
    return row
