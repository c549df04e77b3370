"""One bridge's page of the report. This handles pixels, so many bridges go to workers."""

from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from crackfleet.assessment.priority import urgency
from crackfleet.geometry import unpack_homography, zoom_at
from crackfleet.records import Status, Viewpoint
from crackfleet.reporting.chart import Chart, Forecast, Point, chart
from crackfleet.reporting.evidence import Evidence
from crackfleet.reporting.pages import render
from crackfleet.reporting.pictures import Picture, framing, picture, shows_middle
from crackfleet.settings import Settings
from crackfleet.storage import Location
from crackfleet.tables.folder import TABLES, Tables, bridge_key
from crackfleet.tables.history_schema import BridgeRow, ReadingRow, TrendRow
from crackfleet.tables.parquet import read_records
from crackfleet.tables.schema import CrackRow, InspectionRow, ObservationRow
from crackfleet.tables.store import BridgeStore

PAGES = "bridges"  # their folder
MOST_VIEWS = 4  # of a crack: its first, and the latest
MOST_ROWS = 500  # of a list without pictures


class Site(NamedTuple):
    tables: Location
    archive: Location
    out: Location
    settings: Settings


class YearPicture(NamedTuple):
    observation: ObservationRow
    crack: CrackRow | None
    picture: Picture | None
    from_archive: bool


class CrackCard(NamedTuple):
    trend: TrendRow
    latest: CrackRow
    views: list[YearPicture]
    chart: Chart


def page_name(bridge: BridgeRow) -> str:
    return f"{bridge_key(bridge.bridge_id or '')}.html"


def write_page(site: Site, bridge: BridgeRow, inspections: list[InspectionRow]) -> None:
    assert bridge.bridge_id
    rows = _BridgeTables(site, bridge.bridge_id)
    trends = sorted(rows.read("trends"), key=urgency)
    shown = trends[: site.settings.report.cracks_per_bridge]
    page = render(
        "bridge",
        tables=site.tables.url,
        bridge=bridge,
        inspections=inspections[::-1],
        cards=rows.cards(shown),
        others=trends[len(shown) :],
        corrections=rows.read("corrections")[::-1],
        unscored=[row for row in rows.observations.values() if row.status is not Status.SCORED],
        most_rows=MOST_ROWS,
    )
    (site.out / PAGES / page_name(bridge)).write(page)


class _BridgeTables:
    def __init__(self, site: Site, bridge_id: str) -> None:
        self._site, self._tables, self._id = site, Tables(site.tables), bridge_id
        self._store = BridgeStore(self._tables, bridge_id)
        self.observations: dict[str, ObservationRow] = {
            r.path: r for r in self.read("observations")
        }
        self._cracks: dict[str, CrackRow] = {row.crack_id: row for row in self.read("cracks")}
        self._lines: dict[tuple[str, str, int | None], list[bytes]] = {}  # it may be in pieces
        for row in self._cracks.values():
            self._lines.setdefault((row.track_id, row.path, row.frame), []).append(row.centreline)

    def read(self, table: str) -> list[Any]:
        return read_records(TABLES[table], self._tables.bridge_file(table, self._id))

    def cards(self, trends: list[TrendRow]) -> list[CrackCard]:
        places = {trend.track_id: list[Viewpoint]() for trend in trends}
        for place in self._store.read_viewpoints():
            places.get(place.track_id, []).append(place)
        readings = {trend.track_id: list[ReadingRow]() for trend in trends}
        for reading in self.read("readings"):
            readings.get(reading.track_id, []).append(reading)
        few = {track: own[:1] + own[1:][1 - MOST_VIEWS :] for track, own in places.items()}
        views = self._views([place for own in few.values() for place in own], trends)
        return [
            CrackCard(
                trend,
                self._cracks[trend.crack_id],
                [views[place] for place in few[trend.track_id]],
                self._chart(trend, readings[trend.track_id], places[trend.track_id]),
            )
            for trend in trends
        ]

    def _views(
        self, places: list[Viewpoint], trends: list[TrendRow]
    ) -> dict[Viewpoint, YearPicture]:
        """Each photo is opened once."""
        frames = {t.track_id: self._framing(t.crack_id) for t in trends}
        evidence, views = Evidence(self._site.archive, self._store), {}
        for _, group in groupby(sorted(places, key=lambda p: (p.kept_in, p.key)), lambda p: p.key):
            own = list(group)
            pixels, from_archive = evidence.open(max(own, key=lambda place: bool(place.crack_id)))
            for place in own:
                row, crack = self.observations[place.path], self._cracks.get(place.crack_id or "")
                to_photo = unpack_homography(place.homography) @ frames[place.track_id]
                if crack and not shows_middle(to_photo, _shape(row)):  # it saw another stretch
                    to_photo = self._framing(crack.crack_id)
                lines = (
                    self._lines.get((place.track_id, place.path, crack.frame), []) if crack else []
                )
                shown = None
                if pixels and (crack or from_archive) and shows_middle(to_photo, _shape(row)):
                    shown = picture(pixels, to_photo, lines, (crack or row).mm_per_px)
                views[place] = YearPicture(row, crack, shown, from_archive)
        return views

    def _framing(self, crack_id: str) -> np.ndarray:
        row = self._cracks[crack_id]
        return framing(row.widest_px, row.max_width_px, _shape(self.observations[row.path]))

    def _chart(self, trend: TrendRow, readings: list[ReadingRow], places: list[Viewpoint]) -> Chart:
        if not trend.max_width_mm:
            return chart(self._in_latest_pixels(places), "px", {}, None)
        points = [
            Point(r.date, r.max_width_mm, r.width_error_mm or 0) for r in readings if r.max_width_mm
        ]
        band = self._site.settings.limits.of(trend.material)
        limits = (
            {"medium from": band.medium_from_mm, "macro above": band.macro_above_mm} if band else {}
        )
        ahead = (
            trend.next_limit_mm,
            trend.years_to_next_limit,
            trend.years_to_next_limit_low,
            trend.years_to_next_limit_high,
        )
        known = [value for value in ahead if value is not None]
        return chart(
            points, "mm", limits, Forecast(*known) if band and len(known) == len(ahead) else None
        )

    def _in_latest_pixels(self, places: list[Viewpoint]) -> list[Point]:
        points = []
        for place in places:
            if (crack := self._cracks.get(place.crack_id or "")) and crack.date:
                zoom = zoom_at(
                    np.linalg.inv(unpack_homography(place.homography)), np.array(crack.widest_px)
                )
                sizes = crack.max_width_px * zoom, crack.width_error_px * zoom
                points += [Point(crack.date, *sizes)] if np.isfinite(zoom) else []
        return points


def _shape(row: ObservationRow) -> tuple[int, int]:
    return row.image_height_px or 0, row.image_width_px or 0
