"""The real pipeline on a generated fleet."""

from typing import NamedTuple

from crackfleet.actions.score import OnProgress
from crackfleet.pipelines.score import score
from crackfleet.storage import Location, Where, locate
from crackfleet.synthetic.fleet import SHOTS, Shot, write_fleet
from crackfleet.tables.folder import Tables
from crackfleet.tables.parquet import read_records
from crackfleet.tables.schema import ObservationRow, RunRow


class Demo(NamedTuple):
    tables: Location
    run: RunRow
    shots: list[tuple[Shot, ObservationRow]]  # what was drawn, and what the tables say


def demo(out: Where, on_progress: OnProgress | None = None) -> Demo:
    archive, tables = locate(out) / "archive", Tables(locate(out) / "tables")
    write_fleet(archive)
    run = score(archive, tables.root, on_progress=on_progress)
    folder = tables.root / "observations"
    rows = {
        row.path: row
        for name in folder.names()
        for row in read_records(ObservationRow, folder / name)
    }
    return Demo(tables.root, run, [(shot, rows[shot.path]) for shot in SHOTS])
