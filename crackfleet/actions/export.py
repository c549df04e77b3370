"""The tables in the formats of other tools."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any, Literal

import duckdb

from crackfleet.archive.names import suffix_of
from crackfleet.errors import UsageError
from crackfleet.reporting import exports
from crackfleet.storage import Where, locate
from crackfleet.tables.folder import open_tables
from crackfleet.tables.query import connect, explained, stream

type Format = Literal["geojson", "xlsx", "coco", "labels"]
_BY_ENDING: dict[str, Format] = {"geojson": "geojson", "xlsx": "xlsx", "json": "coco"}

_BRIDGES = """
    select priority_rank, bridge_id, name, state, severity, previous_state, cracks, growing, new,
        max_width_mm, length_mm, years_to_next_limit, latest_date, priority_reason,
        latitude, longitude
    from bridges order by priority_rank
"""
_CRACKS = """
    select t.bridge_id, b.name, track_id, t.element, t.state, t.severity, trend, review,
        t.max_width_mm, width_error_mm, t.length_mm, width_rate_mm_per_year, t.years_to_next_limit,
        t.date, path, coalesce(o.latitude, b.latitude) latitude,
        coalesce(o.longitude, b.longitude) longitude,
        case when o.latitude is not null then 'camera' when b.latitude is not null then 'bridge' end
            as position_source
    from trends t join bridges b using (bridge_id) join observations o using (bridge_id, path)
    where trend != 'not_found' order by priority_rank, track_id
"""
# `trends` has each physical crack once, at its latest reading.
_LENGTHS = """
    select bridge_id, name, element, t.material, t.state, t.severity as condition_state,
        count(*) cracks, sum(t.length_mm) / 1000 length_m, sum(t.length_mm) / 304.8 length_ft,
        count(*) filter (t.length_mm is null) cracks_without_scale, max(t.date) last_seen
    from trends t join bridges using (bridge_id) where trend != 'not_found'
    group by all order by bridge_id, element, condition_state, t.state, t.material
"""
_PHOTOS = """
    select path, image_width_px, image_height_px, centreline, max_width_px, crack_id, c.state,
        c.max_width_mm, confidence, review
    from observations o left join (from cracks where review is distinct from 'not_a_crack') c
        using (path)
    where kind = 'photo' and status = 'scored' order by path, crack_id
"""


def export(
    where: Where, out: Where, form: Format | None = None, bridge_id: str | None = None
) -> str:
    """Without `form`, the ending of `out` says which. Returns what was written, in words."""
    tables, file = open_tables(where), locate(out)
    tables.require_outside(file)
    form = form or _BY_ENDING.get(suffix_of(file.name))
    if form is None:
        raise UsageError(f"{file}: end its name in .geojson, .xlsx or .json, or give --format")
    if form == "labels":
        from crackfleet.reporting.labels import export_labels

        return export_labels(tables, file, bridge_id)
    with explained():
        file.write(_encoded(connect(where, bridge_id), form))
    return {"geojson": "GeoJSON", "xlsx": "a spreadsheet", "coco": "COCO"}[form]


def _encoded(connection: duckdb.DuckDBPyConnection, form: Format) -> bytes:
    def rows(sql: str) -> Iterator[dict[str, Any]]:
        found = connection.sql(sql)
        names = found.columns
        yield from (dict(zip(names, row, strict=True)) for row in stream(found))

    if form == "geojson":
        return exports.geojson({"bridge": rows(_BRIDGES), "crack": rows(_CRACKS)})
    if form == "xlsx":
        sheets = {"Crack length": _LENGTHS, "Bridges": _BRIDGES}
        return exports.workbook(
            {n: (connection.sql(q).columns, rows(q)) for n, q in sheets.items()}
        )
    photos = groupby(rows(_PHOTOS), lambda row: row["path"])
    return exports.coco(list(group) for _, group in photos)
