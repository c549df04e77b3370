"""What has happened at a set of tables, and which files need a look."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow.compute as pc

from crackfleet.actions.alerts import undelivered
from crackfleet.records import Status
from crackfleet.storage import Where
from crackfleet.tables.folder import open_tables
from crackfleet.tables.parquet import read_table
from crackfleet.tables.schema import ObservationRow, RunRow
from crackfleet.tables.store import Backlog, ledger


class Fault(NamedTuple):
    path: str
    status: str
    reason: str


@dataclass(frozen=True)
class TablesStatus:
    runs: list[RunRow]  # oldest first
    bridges: int
    unfinished: list[str]  # bridges that the next run will take up again
    backlog: dict[str, Backlog]  # by bridge
    whole_backlog: Backlog
    alerts: int  # that the webhook has not taken yet
    faults: list[Fault]


def read_status(where: Where, most_bridges: int | None = None) -> TablesStatus:
    """With `most_bridges`, the faults of only so many are read."""
    tables = open_tables(where)
    runs, progress = tables.runs(), ledger(tables).load()

    def faults_of(bridge_id: str) -> list[Fault]:
        rows = read_table(ObservationRow, tables.bridge_file("observations", bridge_id))
        faulty = pc.field("reason").is_valid() & (pc.field("status") != Status.SKIPPED.value)
        return [Fault(**row) for row in rows.select(Fault._fields).filter(faulty).to_pylist()]

    with ThreadPoolExecutor(8) as pool:
        parts = pool.map(faults_of, sorted(progress.faulty)[:most_bridges])
        faults = [fault for some in parts for fault in some]
    unfinished = sorted(name for name, digest in progress.digests.items() if not digest)
    return TablesStatus(
        runs,
        sum(map(bool, progress.digests)),
        unfinished,
        progress.backlog,
        progress.whole_backlog(),
        undelivered(tables),
        faults,
    )
