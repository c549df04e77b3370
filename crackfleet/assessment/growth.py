"""Decides whether a crack has grown between inspections, and measures how fast."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from crackfleet.assessment.changes import Series, compare
from crackfleet.assessment.growth_rates import Rate, fit_rate, has_fallen, has_risen, temperature_px
from crackfleet.assessment.life import PARIS_POWER, paris_age
from crackfleet.assessment.rated_cracks import RatedCrack
from crackfleet.matching.outlines import Outline
from crackfleet.matching.tracks import Sighting
from crackfleet.settings import Trends
from crackfleet.tables.history_schema import Trend

DAYS_A_YEAR = 365.25
# A change must exceed this many standard errors, before any allowance. The most widened part is
# the pick of many, so it needs more.
WIDTH_Z, PART_Z, LENGTH_Z = 2.0, 4.0, 3.0
type RatedSightings = Mapping[Sighting, RatedCrack]


class ReferenceScale(NamedTuple):
    """The scale of a track's reference photo, and its error as a share."""

    mm_per_px: float
    error: float


@dataclass
class Growth:
    """What a comparison of a crack's readings shows. The default is that none was possible."""

    trend: Trend = Trend.UNKNOWN
    compared: int = 0
    widening: bool = False
    lengthening: bool = False
    rates: dict[str, float] = field(default_factory=dict)  # by column of `trends`


def reference_scale(outlines: Sequence[Outline], rated: RatedSightings) -> ReferenceScale | None:
    """Returns the mean scale of the sightings whose scale is best known.

    Widths are compared through registration, so an error in it cannot look like growth.
    """
    scales = [
        ReferenceScale(rating.mm_per_px / across, rating.scale_error)
        for outline in outlines
        for sighting, (_, across) in outline.pixel_of.items()
        if (rating := rated[sighting].rating).mm_per_px and rating.scale_error
    ]
    if not scales:
        return None
    least = min(scale.error for scale in scales)
    logs = np.log([scale.mm_per_px for scale in scales if scale.error == least])
    return ReferenceScale(float(np.exp(logs.mean())), max(least, float(logs.std())))


def measure_growth(
    outlines: Sequence[Outline],
    rated: RatedSightings,
    scale: ReferenceScale | None,
    steel_length_mm: float | None,
    settings: Trends,
) -> Growth:
    """Compares the last outline with the earlier ones that the same model read."""
    model = {(outlines[-1].shown[0].photo.model, False)}  # a restored crack is another model's
    alike = [o for o in outlines if {(s.photo.model, s.crack.restored) for s in o.shown} == model]
    if not (comparison := compare(alike or outlines[-1:])):
        return Growth()
    compared, width, part, length = comparison
    photos = [rated[outline.shown[0]].observation for outline in compared]
    years = np.array([photo.date.toordinal() for photo in photos if photo.date]) / DAYS_A_YEAR
    first_c, last_c = photos[0].facts.temperature_c, photos[-1].facts.temperature_c
    cooling_c = None if first_c is None or last_c is None else first_c - last_c
    opening, closing = (
        temperature_px(settings, own_c, scale and scale.mm_per_px, float(width.values.min()))
        for own_c in (cooling_c, cooling_c and -cooling_c)
    )
    if part and has_risen(part, PART_Z, opening):
        width = part
    columns: dict[str, float] = {}
    for name, series, allowance in (("width", width, max(opening, closing)), ("length", length, 0)):
        rate = fit_rate(years, series, allowance)
        if mean := float(series.values.mean()):
            columns |= _interval(f"{name}_rate_percent_per_year", rate.times(100 / mean))
        if scale:
            columns |= _interval(f"{name}_rate_mm_per_year", rate.times(*scale))
    if scale and steel_length_mm:
        # What not every inspection covered counts towards the length, but not towards its change.
        gains_mm = (length.values - length.values[-1]) * scale.mm_per_px
        lengths_mm = np.maximum(steel_length_mm + gains_mm, 1e-3)
        errors = length.errors * scale.mm_per_px / lengths_mm**PARIS_POWER
        paris = fit_rate(years, Series(paris_age(lengths_mm), errors))
        columns["paris_rate"], columns["paris_rate_error"] = paris
    grown = has_risen(width, WIDTH_Z, opening), has_risen(length, LENGTH_Z)
    other = Trend.NARROWING if has_fallen(width, WIDTH_Z, closing) else Trend.STABLE
    return Growth(Trend.GROWING if any(grown) else other, len(compared), *grown, columns)


def _interval(column: str, rate: Rate) -> dict[str, float]:
    """Returns a rate and its 90% interval as the column and its `_low` and `_high` columns."""
    return dict(zip((column, f"{column}_low", f"{column}_high"), rate.interval, strict=True))
