"""Bringing the store and the tables up to date, bridge by bridge."""

import functools
import time
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

from crackfleet.assessment.forecast import with_life
from crackfleet.assessment.life import fleet_priors
from crackfleet.assessment.priority import ranked, summarise
from crackfleet.bundles import load_bundle
from crackfleet.scoring.job import Job
from crackfleet.scoring.plan import IO_THREADS, BridgePlan
from crackfleet.scoring.update import Call, Summary, refresh_bridge
from crackfleet.tables.folder import Tables
from crackfleet.tables.history_schema import BridgeRow, TrendRow
from crackfleet.tables.parquet import read_records
from crackfleet.tables.store import BridgeStore, Growth, Ledger, ledger

FLUSH_EVERY_S = 30
# Up to these many new and stored files, a bridge takes less time here than a worker takes to start.
SMALL_UPLOAD, SMALL_BRIDGE = 32, 1000
# In a run with more files, one process could not keep up with the workers even on small bridges.
LARGE_RUN, MOST_AT_ONCE = 2000, 64


class Publisher:
    """Publishes bridges in the background, and records their completion last."""

    def __init__(
        self,
        job: Job,
        tables: Tables,
        progress: Ledger,
        counts: Counter[str],
        call: Call,
        files: int = 0,
    ) -> None:
        self._is_large = files > LARGE_RUN
        self._job, self._tables, self._progress, self._call = job, tables, progress, call
        self._pool = ThreadPoolExecutor(MOST_AT_ONCE if self._is_large else IO_THREADS)
        self._pending: list[Future[Summary]] = []
        self._flushed_at = time.monotonic()
        self._counts = counts
        self._priors = fleet_priors(growth.tallies for growth in progress.growth.values())
        self._fusion = functools.cache(lambda: load_bundle("fusion", job.settings.fusion.model))

    def submit(self, plan: BridgePlan) -> None:
        self._pending.append(self._pool.submit(self._publish, plan))

    def flush_if_due(self) -> None:
        if time.monotonic() - self._flushed_at > FLUSH_EVERY_S:
            self._flush()

    def close(self) -> None:
        self._pool.shutdown()
        self._flush()
        self._revise_lives()

    def _publish(self, plan: BridgePlan) -> Summary:
        most_new = 0 if self._is_large else SMALL_UPLOAD
        if len(plan.tasks) <= most_new and plan.stored <= SMALL_BRIDGE:
            refreshed = refresh_bridge(self._job, plan, self._priors, self._fusion, self._call)
        else:
            fusion = functools.partial(lambda bundle: bundle, self._fusion())
            refreshed = self._call(refresh_bridge, self._job, plan, self._priors, fusion)
        for file, data in refreshed.store_files:
            self._tables.write(file, data)
        BridgeStore(self._tables, plan.bridge_id).clear_journal(refreshed.journal)
        *others, last = refreshed.table_files
        with ThreadPoolExecutor(len(others)) as writers:  # on S3 each takes a round trip
            list(writers.map(lambda pair: self._tables.write(*pair), others))
        self._tables.write(*last)
        return refreshed.summary

    def _flush(self) -> None:
        """A bridge that cannot be published is raised, after the others are recorded."""
        ended = {future for future in self._pending if future.done()}
        self._pending = [future for future in self._pending if future not in ended]
        done = [future.result() for future in ended if future.exception() is None]
        if done:
            progress, ids = self._progress, {summary.bridge_id for summary in done}
            self._tables.replace_inspections(ids, [row for one in done for row in one.inspections])
            others = [row for row in self._tables.bridges() if row.bridge_id not in ids]
            self._tables.write_bridges(ranked(others + [one.bridge for one in done if one.bridge]))
            progress.digests |= {one.bridge_id: one.digest for one in done}
            progress.note_backlog({one.bridge_id: one.backlog for one in done if one.backlog})
            progress.faulty = progress.faulty - ids | {one.bridge_id for one in done if one.faulty}
            progress.growth = {
                name: own for name, own in progress.growth.items() if name not in ids
            }
            progress.growth |= {
                one.bridge_id: Growth(one.tallies, self._priors) for one in done if one.tallies
            }
            progress.revising = bool(progress.growth)
            ledger(self._tables).save(progress)
        for summary in done:
            self._counts.update(summary.counts, bridges=1)
        self._flushed_at = time.monotonic()
        for future in ended:
            future.result()

    def _revise_lives(self) -> None:
        """When the fleet's prior has moved, the years of every growing crack move with it."""
        progress = self._progress
        if not progress.revising:
            return
        priors = fleet_priors(growth.tallies for growth in progress.growth.values())
        stale = progress.stale_lives(priors)

        def revise(bridge: BridgeRow) -> BridgeRow:
            if bridge.bridge_id not in stale:
                return bridge
            old = read_records(TrendRow, self._tables.bridge_file("trends", bridge.bridge_id))
            trends = [with_life(row, priors, self._job.settings) for row in old]
            self._tables.write(*self._tables.encoded("trends", bridge.bridge_id, trends))
            return summarise(bridge, trends)

        if stale:
            with ThreadPoolExecutor(IO_THREADS) as pool:
                self._tables.write_bridges(ranked(list(pool.map(revise, self._tables.bridges()))))
        progress.growth |= {name: replace(progress.growth[name], priors=priors) for name in stale}
        progress.revising = False
        ledger(self._tables).save(progress)
