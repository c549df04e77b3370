"""Stores corrections for several bridges as one step, which a kill cannot leave half done."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from crackfleet.records import Correction
from crackfleet.storage import Location
from crackfleet.tables.folder import Tables
from crackfleet.tables.parquet import encode_records, read_records
from crackfleet.tables.store import BridgeStore


@dataclass(frozen=True)
class _Pending:
    bridge_id: str
    correction: Correction


def add_corrections(tables: Tables, by_bridge: Mapping[str, Sequence[Correction]]) -> None:
    """Writes all the corrections to one file, and then moves them to their bridges."""
    if rows := [_Pending(name, one) for name, own in by_bridge.items() for one in own]:
        tables.write(_file(tables), encode_records(_Pending, rows))
        finish_pending(tables)


def finish_pending(tables: Tables) -> None:
    """Moves any pending corrections to their bridges. The caller must hold the lock."""
    pending = read_records(_Pending, _file(tables))
    for bridge_id, rows in groupby(pending, lambda row: row.bridge_id):
        store = BridgeStore(tables, bridge_id)
        by_time = {
            one.at: one for one in (*store.read_corrections(), *(r.correction for r in rows))
        }
        tables.write(*store.corrections_file(list(by_time.values())))
    if pending:
        _file(tables).delete()


def _file(tables: Tables) -> Location:
    return tables.store / "pending-corrections.parquet"
