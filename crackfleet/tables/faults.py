"""Finds the files that were rejected or failed, or that have a fault to look into."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import pyarrow.compute as pc

from crackfleet.records import Status
from crackfleet.tables.folder import Tables
from crackfleet.tables.parquet import read_table
from crackfleet.tables.schema import ObservationRow


class Fault(NamedTuple):
    """A file that needs attention, with its status and the reason."""

    path: str
    status: str
    reason: str


def read_faults(tables: Tables, bridge_ids: Iterable[str]) -> list[Fault]:
    def faults_of(bridge_id: str) -> list[Fault]:
        rows = read_table(ObservationRow, tables.bridge_file("observations", bridge_id))
        faulty = pc.field("reason").is_valid() & (pc.field("status") != Status.SKIPPED.value)
        return [Fault(**row) for row in rows.select(Fault._fields).filter(faulty).to_pylist()]

    with ThreadPoolExecutor(8) as pool:
        return [fault for some in pool.map(faults_of, bridge_ids) for fault in some]
