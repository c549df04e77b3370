"""Builds the rows of the `readings` and `trends` tables."""

import datetime
from collections.abc import Sequence
from typing import Any

import numpy as np

from crackfleet.assessment.absence import Visibility, look_for
from crackfleet.assessment.growth import Growth, RatedSightings
from crackfleet.matching.outlines import Outline
from crackfleet.matching.photo_graph import PhotoGraph
from crackfleet.matching.tracks import Sighting
from crackfleet.states import State, likeliest
from crackfleet.tables.history_schema import ReadingRow, Trend, TrendRow


def best_sighting(outline: Outline, rated: RatedSightings) -> Sighting:
    """Returns the sighting that sets an inspection's reading: the worst, and then the widest."""
    rank = {sighting: list(State).index(rated[sighting].rating.state) for sighting in outline.shown}
    return max(outline.shown, key=lambda sighting: (rank[sighting], outline.max_width_of(sighting)))


def reading_row(bridge_id: str, outline: Outline, rated: RatedSightings) -> ReadingRow:
    """Builds the row for one track at one inspection, from its best sighting."""
    best = best_sighting(outline, rated)
    own, (along, across) = rated[best], outline.pixel_of[best]
    one, crack, rating = own.observation, own.crack, own.rating
    assert one.date
    whole = len(outline.to_reference) == 1
    # A clip's crack may be longer than the one frame that its centreline lies in.
    longer = 1.0 if whole else max(float(outline.steps.sum()) / along / crack.length_px, 1.0)
    wider = 1.0 if whole else float(np.nanmedian(outline.widths)) / across / crack.width_px
    return ReadingRow(
        bridge_id=bridge_id,
        track_id=own.track_id,
        inspection_id=one.inspection_id,
        date=one.date,
        element=one.facts.element,
        material=one.facts.material_or_default,
        material_source=one.facts.source_or_default,
        path=one.path,
        frame=crack.frame,
        crack_id=own.crack_id,
        photos=len({rated[sighting].observation for sighting in outline.to_reference}),
        length_px=crack.length_px * longer,
        length_mm=rating.length_mm and rating.length_mm * longer,
        width_px=crack.width_px * wider,
        width_mm=rating.width_mm and rating.width_mm * wider,
        max_width_mm=rating.max_width_mm,
        width_error_mm=rating.width_error_mm,
        state=rating.state,
        severity=rating.state.severity,
        review=own.review,
        model_version=best.photo.key.model_version,
    )


def trend_of(
    outlines: Sequence[Outline], growth: Growth, dates: Sequence[datetime.date], graph: PhotoGraph
) -> Trend:
    """Returns a track's trend, taking into account the inspections that did not find it."""
    latest = outlines[-1]
    if later := [look_for(latest, date, graph) for date in dates if date > latest.inspection]:
        seen_again = Trend.UNKNOWN if Visibility.UNCLEAR in later else Trend.NOT_COVERED
        return Trend.NOT_FOUND if Visibility.ABSENT in later else seen_again
    earlier = (date for date in reversed(dates) if date < latest.inspection)
    if len(outlines) == 1 and any(look_for(latest, d, graph) is Visibility.ABSENT for d in earlier):
        return Trend.NEW
    return growth.trend


def trend_row(
    readings: Sequence[ReadingRow], trend: Trend, growth: Growth, fusion: Sequence[float] | None
) -> TrendRow:
    """Builds a track's row without the forecast.

    `with_forecast` adds that, and redoes it when the fleet's prior moves.
    """
    state = likeliest(fusion) if fusion else None
    shared: dict[str, Any] = vars(readings[-1]) | growth.rates
    return TrendRow(
        **shared,
        first_date=readings[0].date,
        inspections=len(readings),
        compared=growth.compared,
        trend=trend,
        widening=growth.widening,
        lengthening=growth.lengthening,
        fusion_state=state,
        fusion_severity=state.severity if state else None,
        fusion_probability=max(fusion) if fusion else None,
    )
