"""One run of `score`, whatever engine opens the files."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from crackfleet.actions.batches import Engine, Models
from crackfleet.actions.plan import BridgePlan, Job, make_plan
from crackfleet.actions.run_log import RunLog, logged_run, next_run_id
from crackfleet.actions.settings import Settings
from crackfleet.archive.listing import Listing, is_camera, is_sidecar, list_archive
from crackfleet.bundles import Bundle, load_bundle, load_card
from crackfleet.errors import StorageError, UsageError
from crackfleet.fusion.version import fusion_version
from crackfleet.records import Kind
from crackfleet.storage import Where, locate
from crackfleet.tables.folder import Tables
from crackfleet.tables.schema import RunRow
from crackfleet.tables.store import Ledger, ledger
from crackfleet.vision.version import model_version

if TYPE_CHECKING:
    from crackfleet.actions.publish import Publisher

OnProgress = Callable[[int, int], None]  # files done, and files in all


@dataclass(frozen=True)
class Request:
    archive: Where
    out: Where
    settings: Settings
    bridges: Sequence[str] = ()
    rescore: bool = False
    prune: bool = False


def preview(request: Request) -> list[BridgePlan]:
    """What `run` would do. It writes nothing."""
    job, _ = _prepare(request)
    return _plan(request, job, ledger(Tables(job.tables)).load())[1]


def run(request: Request, engine: Engine, on_progress: OnProgress | None = None) -> RunRow:
    job, bundle = _prepare(request)
    tables = Tables(job.tables)
    if not tables.runs():  # leave nothing behind when a first run has the wrong archive
        _require_files(job, any(True for _ in job.archive.walk()))
    with tables.writing(), logged_run(job, tables) as log:
        progress = ledger(tables).load()
        if absent := tables.absent():
            progress.digests = dict.fromkeys(progress.digests, "")
            ledger(tables).save(progress)
            tables.create(absent)
        job, plans = _plan(request, replace(job, run_id=log.row.run_id), progress)
        if plans or progress.revising:
            from crackfleet.actions.publish import Publisher  # a run with nothing new is spared it

            progress.digests |= {plan.bridge_id: "" for plan in plans}
            progress.rescore_since = job.rescore_since or progress.rescore_since
            ledger(tables).save(progress)
            log.row.faults = tuple(sorted({fault for plan in plans for fault in plan.faults}))
            with closing(Publisher(job, tables, progress, log.counts, engine.call)) as publisher:
                _work(job, bundle, plans, engine, publisher, log, on_progress)
            if request.rescore:
                ledger(tables).save(replace(progress, rescore_since=None))
    return log.row


def _prepare(request: Request) -> tuple[Job, Bundle]:
    archive, out = locate(request.archive), locate(request.out)
    if archive.contains(out):
        raise UsageError(f"{out}: the archive is never written to; put the tables outside it")
    if any("/" in bridge_id or not bridge_id.strip(".") for bridge_id in request.bridges):
        raise UsageError("--bridge takes the name of a folder at the top of the archive")
    bundle = load_bundle("segmenter", request.settings.detection.model)
    version = model_version(bundle, request.settings.detection)
    fusion = fusion_version(load_card("fusion", request.settings.fusion.model))
    job = Job(archive, out, request.settings, next_run_id([]), version, fusion, prune=request.prune)
    return job, bundle


def _plan(request: Request, job: Job, progress: Ledger) -> tuple[Job, list[BridgePlan]]:
    listing = list_archive(job.archive, request.bridges)
    known = listing.bridges.keys() | progress.digests.keys()
    if unknown := set(request.bridges) - known:
        raise UsageError(f"{job.archive}: there is no bridge {', '.join(sorted(unknown))}")
    if not _has_images(listing):
        if request.prune:
            raise UsageError(f"{job.archive}: no photos found, so --prune would remove every row")
        # Its owner may have emptied the archive, but a new location must hold something.
        past = [row for row in Tables(job.tables).runs() if row.bridges]
        _require_files(job, any(row.archive == job.archive.url for row in past))
    if request.rescore:  # one that was killed goes on from where it stopped
        job = replace(job, rescore_since=progress.rescore_since or job.run_id)
    return job, make_plan(job, listing, progress, sorted(set(request.bridges) or known))


def _has_images(listing: Listing) -> bool:
    return any(
        not (is_sidecar(entry) or is_camera(entry) or entry.problem)
        for entries in listing.bridges.values()
        for entry in entries
    )


def _require_files(job: Job, found: bool) -> None:
    if not found:
        raise StorageError(f"{job.archive}: no photos found; check the path")


def _work(
    job: Job,
    bundle: Bundle,
    plans: list[BridgePlan],
    engine: Engine,
    publisher: "Publisher",
    log: RunLog,
    on_progress: OnProgress | None,
) -> None:
    by_id = {plan.bridge_id: plan for plan in plans}
    tasks = [task for plan in plans for task in plan.tasks]
    left = Counter(task.bridge_id for task in tasks)
    for plan in plans:
        if not plan.tasks:
            publisher.submit(plan)
    if not tasks:
        return
    notify = on_progress or (lambda done, total: None)
    notify(0, len(tasks))
    clips = any(task.source.kind is Kind.CLIP for task in tasks)
    models = Models(bundle, load_bundle("fusion", job.settings.fusion.model) if clips else None)
    with closing(engine.observe(job, models, tasks)) as reports:
        for report in reports:
            left.subtract(report.files)
            for bridge_id in report.files:
                if not left[bridge_id]:
                    publisher.submit(by_id[bridge_id])
            publisher.flush_if_due()
            log.add(report)
            notify(log.row.opened, len(tasks))
