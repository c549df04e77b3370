"""From a bridge's tracks to its rows of `readings` and `trends`."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from crackfleet.assessment.absence import Evidence, look_for
from crackfleet.assessment.changes import Comparison, Series, compare
from crackfleet.assessment.life import PARIS_POWER, paris_age
from crackfleet.assessment.rates import (
    LENGTH_Z,
    PART_Z,
    WIDTH_Z,
    Rate,
    fit_rate,
    has_fallen,
    has_risen,
    temperature_px,
)
from crackfleet.matching.outlines import Outline
from crackfleet.matching.photo_graph import Survey
from crackfleet.matching.tracks import Seen
from crackfleet.settings import Settings
from crackfleet.states import State, is_steel_element
from crackfleet.tables.history_schema import ReadingRow, Trend, TrendRow
from crackfleet.tables.schema import CrackRow, ObservationRow

DAYS_A_YEAR = 365.25
type Rows = Mapping[Seen, tuple[ObservationRow, CrackRow]]


class ChartScale(NamedTuple):
    mm_per_px: float
    error: float


def chart_scale(outlines: Sequence[Outline], rows: Rows) -> ChartScale | None:
    """The mean of the sightings whose scale is best known. Widths are compared through
    registration, so an error in a stated scale cannot look like growth."""
    scales = [
        ChartScale(crack.mm_per_px / across, crack.scale_error)
        for outline in outlines
        for seen, (_, across) in outline.pixel_of.items()
        if (crack := rows[seen][1]).mm_per_px and crack.scale_error
    ]
    if not scales:
        return None
    least = min(scale.error for scale in scales)
    logs = np.log([scale.mm_per_px for scale in scales if scale.error == least])
    return ChartScale(float(np.exp(logs.mean())), max(least, float(logs.std())))


def best_sighting(outline: Outline, rows: Rows) -> Seen:
    def widest(seen: Seen) -> tuple[int, float]:
        in_chart = seen.crack.max_width_px * outline.pixel_of[seen][1]
        return list(State).index(rows[seen][1].state), in_chart

    return max(outline.shown, key=widest)


def reading_row(track_id: str, outline: Outline, rows: Rows) -> ReadingRow:
    best = best_sighting(outline, rows)
    (observation, crack), (along, across) = rows[best], outline.pixel_of[best]
    assert crack.date is not None
    whole = len(outline.to_chart) == 1
    # A clip's crack may be longer than the one frame that its centreline lies in.
    longer = 1.0 if whole else max(float(outline.steps.sum()) / along / crack.length_px, 1.0)
    wider = 1.0 if whole else float(np.nanmedian(outline.widths)) / across / crack.width_px
    return ReadingRow(
        bridge_id=crack.bridge_id,
        track_id=track_id,
        inspection_id=crack.inspection_id,
        date=crack.date,
        element=crack.element,
        material=crack.material,
        material_source=observation.material_source,
        path=crack.path,
        frame=crack.frame,
        crack_id=crack.crack_id,
        photos=len({rows[seen][1].path for seen in outline.to_chart}),
        length_px=crack.length_px * longer,
        length_mm=crack.length_mm and crack.length_mm * longer,
        width_px=crack.width_px * wider,
        width_mm=crack.width_mm and crack.width_mm * wider,
        max_width_mm=crack.max_width_mm,
        width_error_mm=crack.width_error_mm,
        state=crack.state,
        severity=crack.severity,
        review=crack.review,
        model_version=crack.model_version,
    )


def trend_row(
    outlines: Sequence[Outline],
    readings: Sequence[ReadingRow],
    scale: ChartScale | None,
    rows: Rows,
    survey: Survey,
    inspections: Sequence[datetime.date],
    settings: Settings,
) -> TrendRow:
    """Without its life, which needs the fleet, and without the fusion model's state."""
    latest = outlines[-1]
    model = {(latest.shown[0].photo.model, False)}  # a restored crack is another model's
    alike = [o for o in outlines if {(s.photo.model, s.crack.restored) for s in o.shown} == model]
    comparison = compare(alike or [latest])
    row = TrendRow(
        **vars(readings[-1]),
        first_date=readings[0].date,
        inspections=len(readings),
        compared=len(comparison.outlines) if comparison else 0,
        trend=Trend.UNKNOWN,
    )
    if comparison:
        row = _with_rates(row, comparison, scale, rows, settings)
    if later := [
        look_for(latest, date, survey) for date in inspections if date > latest.inspection
    ]:
        seen_again = Trend.UNKNOWN if Evidence.UNCLEAR in later else Trend.NOT_COVERED
        return replace(row, trend=Trend.NOT_FOUND if Evidence.ABSENT in later else seen_again)
    earlier = (date for date in reversed(inspections) if date < latest.inspection)
    if len(outlines) == 1 and any(look_for(latest, d, survey) is Evidence.ABSENT for d in earlier):
        return replace(row, trend=Trend.NEW)
    return row


def _with_rates(
    row: TrendRow, comparison: Comparison, scale: ChartScale | None, rows: Rows, settings: Settings
) -> TrendRow:
    outlines, width, part, length = comparison
    photos = [rows[outline.shown[0]][0] for outline in outlines]
    years = np.array([photo.date.toordinal() for photo in photos if photo.date]) / DAYS_A_YEAR
    first_c, last_c = photos[0].temperature_c, photos[-1].temperature_c
    opening, closing = (
        temperature_px(
            settings.trends,
            None if first_c is None or last_c is None else sign * (first_c - last_c),
            scale and scale.mm_per_px,
            float(width.values.min()),
        )
        for sign in (1, -1)
    )
    if part and has_risen(part, PART_Z, opening):
        width = part
    widening, lengthening = has_risen(width, WIDTH_Z, opening), has_risen(length, LENGTH_Z)
    trend = Trend.NARROWING if has_fallen(width, WIDTH_Z, closing) else Trend.STABLE
    columns: dict[str, Any] = {}
    for name, series, allowance in (("width", width, max(opening, closing)), ("length", length, 0)):
        rate = fit_rate(years, series, allowance)
        if mean := float(series.values.mean()):
            columns |= _interval(f"{name}_rate_percent_per_year", rate.times(100 / mean))
        if scale:
            columns |= _interval(f"{name}_rate_mm_per_year", rate.times(*scale))
    if scale and row.length_mm and is_steel_element(row.material, row.material_source):
        # What not every inspection covered counts towards the length, but not towards its change.
        lengths_mm = np.maximum(
            row.length_mm + (length.values - length.values[-1]) * scale.mm_per_px, 1e-3
        )
        ages = Series(
            paris_age(lengths_mm), length.errors * scale.mm_per_px / lengths_mm**PARIS_POWER
        )
        columns["paris_rate"], columns["paris_rate_error"] = fit_rate(years, ages)
    trend = Trend.GROWING if widening or lengthening else trend
    return replace(row, trend=trend, widening=widening, lengthening=lengthening, **columns)


def _interval(column: str, rate: Rate) -> dict[str, float]:
    return dict(zip((column, f"{column}_low", f"{column}_high"), rate.interval, strict=True))
