"""Decides whether a crack has grown between inspections, and measures how fast."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from crackfleet.assessment.absence import blur_between
from crackfleet.assessment.changes import Series, compare
from crackfleet.assessment.growth_rates import (
    Rate,
    fit_rate,
    has_fallen,
    has_risen,
    start_of_pace,
    temperature_px,
)
from crackfleet.assessment.life import PARIS_POWER, paris_age
from crackfleet.assessment.rated_cracks import RatedSightings
from crackfleet.assessment.track_facts import ReferenceScale
from crackfleet.matching.outlines import FINER, Outline
from crackfleet.settings import Trends
from crackfleet.tables.history_schema import DAYS_A_YEAR, Trend

# A change must exceed this many standard errors, before any allowance. The most widened part is
# the pick of many, so it needs more.
WIDTH_Z, PART_Z, LENGTH_Z = 2.0, 4.0, 3.0
# A view that shows less than the first of these shares of another's crack is poorer than it. One
# that shows less than the second is partial.
SAME_STRETCH, PARTIAL_VIEW = 0.8, 0.5
WIDEST_PART = 0.2  # of a crack's points


class Widened(NamedTuple):
    """The stretch that has widened, and the width halfway between its first and its last."""

    points: np.ndarray
    halfway: float

    def is_refuted_by(self, later: Outline) -> bool:
        """Tells whether a later view measures most of the stretch, and finds it as it first was."""
        index = later.nearest(self.points, np.zeros(1))
        widths = later.widths[index[index >= 0]]
        widths = widths[np.isfinite(widths)]
        return 2 * len(widths) > len(self.points) and np.median(widths) < self.halfway


@dataclass
class Growth:
    """What a comparison of a crack's readings shows. The default is that none was possible."""

    trend: Trend = Trend.UNKNOWN
    compared: int = 0
    lengthening: bool = False
    rates: dict[str, float] = field(default_factory=dict)  # by column of `trends`
    widened: Widened | None = None

    @property
    def widening(self) -> bool:
        return self.widened is not None


def track_growth(
    outlines: Sequence[Outline],
    rated: RatedSightings,
    scale: ReferenceScale | None,
    steel_length_mm: float | None,
    settings: Trends,
) -> Growth:
    """Returns a track's growth.

    Views that are poorer than the one that showed growth take it back only if they refute it.
    """

    def up_to(count: int) -> Growth:
        """Measures the first outlines. One partial view must not hide what the others show."""
        *earlier, last = outlines[:count]
        whole = [one for one in earlier if not _misses_part(one, last, PARTIAL_VIEW)]
        growth = _measure([*earlier, last], rated, scale, steel_length_mm, settings)
        if 0 < len(whole) < len(earlier) and growth.trend is not Trend.NARROWING:
            other = _measure([*whole, last], rated, scale, steel_length_mm, settings)
            return other if _is_slower(growth, other) else growth
        return growth

    if len(outlines) == 1:
        return Growth()
    if (now := up_to(len(outlines))).trend is Trend.NARROWING:
        return now
    for count in range(len(outlines) - 1, 1, -1):
        later = outlines[count:]
        if all(_is_poorer(one, outlines[count - 1], rated) for one in later):
            before = up_to(count)
            is_refuted = before.widened and any(map(before.widened.is_refuted_by, later))
            if _is_slower(now, before) and not is_refuted:
                return before
    return now


def _is_poorer(later: Outline, earlier: Outline, rated: RatedSightings) -> bool:
    """Tells whether a later view could show less of a crack's growth than an earlier one."""
    own, theirs = later.shown[0], earlier.shown[0]
    has_temperature = [rated[one].facts.temperature_c is not None for one in (own, theirs)]
    if own.photo.model != theirs.photo.model or own.crack.restored:
        return True
    if has_temperature == [False, True] or blur_between(own.photo, theirs.photo) > 1:
        return True
    is_coarser = np.median(later.pixels) > FINER * np.median(earlier.pixels)
    return is_coarser or _misses_part(later, earlier, SAME_STRETCH)


def _misses_part(view: Outline, other: Outline, share: float) -> bool:
    """Tells whether a view shows less than this share of another's crack, or of its widest part."""
    seen = view.nearest(other.points, other.reach) >= 0
    widest = other.widths >= np.nanquantile(other.widths, 1 - WIDEST_PART)
    return any(
        other.steps[seen & part].sum() < share * other.steps[part].sum()
        for part in (np.ones_like(seen), widest)
    )


def _is_slower(now: Growth, before: Growth) -> bool:
    """Tells whether `now` lacks growth that `before` shows, or has a clearly lower rate."""

    def falls(size: str) -> bool:
        units = "mm" if f"{size}_rate_mm_per_year" in before.rates else "percent"
        rate = f"{size}_rate_{units}_per_year"
        return now.rates[rate] < before.rates[f"{rate}_low"]

    wider = before.widening and (not now.widening or falls("width"))
    return wider or (before.lengthening and (not now.lengthening or falls("length")))


def _measure(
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
    compared, width, part, length, points, part_points = comparison
    photos = [rated[outline.shown[0]].observation for outline in compared]
    years = np.array([photo.date.toordinal() for photo in photos if photo.date]) / DAYS_A_YEAR
    least_px = float(width.values.min())

    def allowances(first: int) -> tuple[float, float]:
        """Returns how far the weather may have opened it since a reading, and closed it."""
        first_c, last_c = photos[first].facts.temperature_c, photos[-1].facts.temperature_c
        cooling_c = None if first_c is None or last_c is None else first_c - last_c
        allow = partial(temperature_px, settings, scale and scale.mm_per_px, least_px)
        return allow(cooling_c), allow(cooling_c and -cooling_c)

    if part and has_risen(part, PART_Z, allowances(0)[0]):
        width, points = part, part_points
    first = start_of_pace(years, width, WIDTH_Z, lambda start: allowances(start)[0])
    width, (opening, closing) = width.since(first), allowances(first)
    columns: dict[str, float] = {}
    for name, series, allowance in (("width", width, max(opening, closing)), ("length", length, 0)):
        rate = fit_rate(years[-len(series.values) :], series, allowance)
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
    widened = Widened(points, float(width.values[[0, -1]].mean())) if grown[0] else None
    return Growth(Trend.GROWING if any(grown) else other, len(compared), grown[1], columns, widened)


def _interval(column: str, rate: Rate) -> dict[str, float]:
    """Returns a rate and its 90% interval as the column and its `_low` and `_high` columns."""
    return dict(zip((column, f"{column}_low", f"{column}_high"), rate.interval, strict=True))
