"""The `status` command reports the recent runs, the backlog and the faulty files."""

from dataclasses import dataclass
from typing import Any

from crackfleet.actions.alerts import undelivered
from crackfleet.storage import Where
from crackfleet.tables.faults import Fault, read_faults
from crackfleet.tables.folder import open_tables
from crackfleet.tables.ledger import Backlog, ledger_file
from crackfleet.tables.parquet import to_table
from crackfleet.tables.schema import RunRow


@dataclass(frozen=True)
class TablesStatus:
    """The recent runs of a set of tables, the work that waits, and the faulty files."""

    runs: list[RunRow]  # the latest first
    bridges: int
    unfinished: list[str]  # bridges that the next run will take up again
    backlog: dict[str, Backlog]  # by bridge
    alerts: int  # that the webhook has not taken yet
    faults: list[Fault]

    def __repr__(self) -> str:
        work = f"{len(self.unfinished)} unfinished, {len(self.faults)} faults"
        return f"<TablesStatus: {self.bridges} bridges, {work}, last run {self.runs[0].outcome}>"

    def to_pandas(self) -> Any:
        """Returns the recent runs."""
        return to_table(RunRow, self.runs).to_pandas()


def status(tables: Where, *, runs: int = 5) -> TablesStatus:
    """Returns the recent runs, the backlog, and each rejected or failed file with its reason."""
    opened = open_tables(tables)
    ledger, recent = ledger_file(opened).load(), opened.runs()[::-1][: max(runs, 1)]
    work = sum(map(bool, ledger.bridge_ids)), ledger.unfinished(), ledger.backlog
    alerts, faults = undelivered(opened), read_faults(opened, sorted(ledger.faulty))
    return TablesStatus(recent, *work, alerts, faults)
