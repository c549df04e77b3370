"""The real pipeline on a generated fleet."""

from typing import NamedTuple

from crackfleet.pipelines.report import report
from crackfleet.pipelines.score import score
from crackfleet.scoring.engine import OnProgress
from crackfleet.settings import Settings
from crackfleet.storage import Location, Where, locate
from crackfleet.synthetic.fleet import ELEMENTS, DemoElement, write_fleet
from crackfleet.tables.folder import Tables
from crackfleet.tables.history_schema import BridgeRow, TrendRow
from crackfleet.tables.parquet import read_records
from crackfleet.tables.schema import RunRow
from crackfleet.vision.settings import Detection


class Demo(NamedTuple):
    tables: Location
    report: Location
    run: RunRow
    cracks: list[tuple[DemoElement, TrendRow]]  # what was drawn, and what the tables say
    bridges: list[BridgeRow]


def demo(out: Where, on_progress: OnProgress | None = None) -> Demo:
    archive, tables = locate(out) / "archive", Tables(locate(out) / "tables")
    write_fleet(archive)
    settings = Settings(detection=Detection(texture="shipped"))
    run = score(archive, tables.root, settings, on_progress=on_progress)
    built = report(tables.root, locate(out) / "report")
    cracks = [
        (place, row)
        for place in ELEMENTS
        for row in read_records(TrendRow, tables.bridge_file("trends", place.bridge_id))
        if row.element == place.element
    ]
    return Demo(tables.root, built.front_page, run, cracks, tables.bridges())
