"""The real pipeline on a generated fleet."""

from typing import NamedTuple

from crackfleet.actions.score import OnProgress
from crackfleet.pipelines.score import score
from crackfleet.storage import Location, Where, locate
from crackfleet.synthetic.fleet import PLACES, Place, write_fleet
from crackfleet.tables.folder import Tables
from crackfleet.tables.history_schema import BridgeRow, TrendRow
from crackfleet.tables.parquet import read_records
from crackfleet.tables.schema import RunRow


class Demo(NamedTuple):
    tables: Location
    run: RunRow
    cracks: list[tuple[Place, TrendRow]]  # what was drawn, and what the tables say
    bridges: list[BridgeRow]


def demo(out: Where, on_progress: OnProgress | None = None) -> Demo:
    archive, tables = locate(out) / "archive", Tables(locate(out) / "tables")
    write_fleet(archive)
    run = score(archive, tables.root, on_progress=on_progress)
    cracks = [
        (place, row)
        for place in PLACES
        for row in read_records(TrendRow, tables.bridge_file("trends", place.bridge_id))
        if row.element == place.element
    ]
    return Demo(tables.root, run, cracks, tables.bridges())
