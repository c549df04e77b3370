"""Forecasts the years that a crack has left until its next limit."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from crackfleet.assessment.changes import LENGTH_SHARE
from crackfleet.assessment.growth_rates import Z_90, Rate
from crackfleet.assessment.life import normal_quantiles, paris_age, years_to_go
from crackfleet.assessment.priors import sum_rates
from crackfleet.records import RatePrior, RateSums
from crackfleet.settings import Settings
from crackfleet.states import State, is_steel_element
from crackfleet.tables.history_schema import Trend, TrendRow

WIDTH, PARIS = "width", "paris"  # the fleet has a prior for each kind of rate


def rate_sums(rows: Iterable[TrendRow]) -> dict[str, RateSums]:
    """Returns what these cracks add to the fleet's priors, for each kind of rate."""
    rates: dict[str, list[float]] = {}
    for row in rows:
        if found := _growth(row):
            rates.setdefault(found[0], []).append(found[1].per_year)
    return {kind: sum_rates(some) for kind, some in rates.items()}


def with_forecast(row: TrendRow, priors: Mapping[str, RatePrior], settings: Settings) -> TrendRow:
    """Returns the row with its next limit and the years until then, or why there are none."""
    steel = is_steel_element(row.material, row.material_source)
    limit_mm = settings.trends.critical_length_mm if steel else None
    if limits := settings.limits.of(row.material):
        next_limits = {State.MICRO: limits.medium_from_mm, State.MEDIUM: limits.macro_above_mm}
        limit_mm = next_limits.get(row.state)
    growth = _growth(row)
    reasons = {
        "it was not found again": row.trend is Trend.NOT_FOUND,
        "it has no scale": row.length_mm is None,
        "its error is as large as its width": bool(limits) and row.state is State.UNRATED,
        "it is past the last width limit": row.state is State.MACRO,
        "set trends.critical_length_mm": steel and limit_mm is None,
        "its material has no width limits": limit_mm is None,
        "it needs two readings that can be compared": not row.compared,
        "its readings show no growth": growth is None,
    }
    reason = next((text for text, holds in reasons.items() if holds), None)
    years: tuple[float | None, ...] = (None,) * 3
    if growth and limit_mm and not reason:
        years = years_to_go(_gaps(row, limit_mm, steel), growth[1], priors.get(growth[0]))
    return replace(
        row,
        next_limit_mm=limit_mm,
        years_to_next_limit=years[0],
        years_to_next_limit_low=years[1],
        years_to_next_limit_high=years[2],
        limit_date=row.due_in(years[0]),
        life_reason=reason,
    )


def _growth(row: TrendRow) -> tuple[str, Rate] | None:
    """Returns the kind of rate that applies to a crack and that rate, or None unless it grows."""
    if is_steel_element(row.material, row.material_source):
        kind, grows, rate, error = PARIS, row.lengthening, row.paris_rate, row.paris_rate_error
    else:
        kind, grows, rate = WIDTH, row.widening, row.width_rate_mm_per_year
        error = ((row.width_rate_mm_per_year_high or 0) - (rate or 0)) / Z_90
    return (kind, Rate(rate, error)) if grows and rate and rate > 0 and error else None


def _gaps(row: TrendRow, limit_mm: float, steel: bool) -> np.ndarray:
    """Returns equally likely distances to the limit, given the error of the latest size."""
    assert row.length_mm
    assert row.max_width_mm
    assert row.width_error_mm
    if steel:
        lengths_mm = normal_quantiles(row.length_mm, LENGTH_SHARE * row.length_mm)
        return paris_age(limit_mm) - paris_age(lengths_mm)
    return limit_mm - normal_quantiles(row.max_width_mm, row.width_error_mm / Z_90)
