"""Bringing the store and the tables up to date, bridge by bridge."""

import time
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from crackfleet.actions.bridge_state import state_file
from crackfleet.actions.fold import fold
from crackfleet.actions.plan import IO_THREADS, BridgePlan, Job
from crackfleet.errors import CrackfleetError
from crackfleet.records import Status
from crackfleet.tables.folder import Tables
from crackfleet.tables.schema import InspectionRow
from crackfleet.tables.store import BridgeStore, Ledger, Note, ledger

FLUSH_EVERY_S = 30


class Published(NamedTuple):
    bridge_id: str
    digest: str
    faulty: bool
    inspections: list[InspectionRow]
    counts: Counter[str]  # of this run's work, by column of `runs`


def publish_bridge(job: Job, tables: Tables, plan: BridgePlan) -> Published:
    store = BridgeStore(tables, plan.bridge_id)
    journal, notes = store.read_journal()
    results, state = store.read_results(), state_file(tables, store).load()
    new = {note.attempt.key: note.result for note in notes if note.result}
    results |= new
    state.replay([*notes, *map(Note, plan.verdicts)])
    state.adopt(plan.sidecars, plan.inventory)
    for path in plan.joined:
        del state.files[path]
    state.follow_moves(plan.present)
    counts = Counter({"pruned": state.prune(plan.present) if job.prune else 0})
    if any(history.good and history.good.key not in results for history in state.files.values()):
        raise CrackfleetError(f"{store.folder}: results are missing; restore it from a backup")
    rows = fold(plan.bridge_id, state, results, job.settings)

    if new:
        store.write_results(results)
    state_file(tables, store).save(state)
    store.clear_journal(journal)
    tables.write_bridge("cracks", plan.bridge_id, rows.cracks)
    tables.write_bridge("observations", plan.bridge_id, rows.observations)

    for row in rows.observations:
        latest = state.files[row.path].latest
        if latest.run_id == job.run_id and latest.status is Status.SCORED:
            counts.update({row.status: 1, "cracks": row.cracks or 0})  # a copy is skipped
        elif latest.run_id == job.run_id:
            counts[latest.status] += 1
    settled = all(state.files[task.source.path].latest.content_hash for task in plan.tasks)
    faulty = any(row.reason and row.status is not Status.SKIPPED for row in rows.observations)
    return Published(
        plan.bridge_id, plan.digest if settled else "", faulty, rows.inspections, counts
    )


class Publisher:
    """Publishes bridges in the background, and records their completion last."""

    def __init__(self, job: Job, tables: Tables, progress: Ledger, counts: Counter[str]) -> None:
        self._job, self._tables, self._progress = job, tables, progress
        self._pool = ThreadPoolExecutor(IO_THREADS)
        self._pending: list[Future[Published]] = []
        self._flushed_at = time.monotonic()
        self._counts = counts

    def submit(self, plan: BridgePlan) -> None:
        self._pending.append(self._pool.submit(publish_bridge, self._job, self._tables, plan))

    def flush_if_due(self) -> None:
        if time.monotonic() - self._flushed_at > FLUSH_EVERY_S:
            self._flush()

    def close(self) -> None:
        self._pool.shutdown()
        self._flush()

    def _flush(self) -> None:
        """A bridge that cannot be published is raised, after the others are recorded."""
        ended = {future for future in self._pending if future.done()}
        self._pending = [future for future in self._pending if future not in ended]
        done = [future.result() for future in ended if future.exception() is None]
        if done:
            rows = [row for bridge in done for row in bridge.inspections]
            self._tables.replace_inspections([bridge.bridge_id for bridge in done], rows)
            self._progress.digests |= {bridge.bridge_id: bridge.digest for bridge in done}
            self._progress.faulty -= {bridge.bridge_id for bridge in done}
            self._progress.faulty |= {bridge.bridge_id for bridge in done if bridge.faulty}
            ledger(self._tables).save(self._progress)
        for bridge in done:
            self._counts.update(bridge.counts, bridges=1)
        self._flushed_at = time.monotonic()
        for future in ended:
            future.result()
