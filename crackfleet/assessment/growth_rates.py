"""Fits rates with their intervals, and tests whether a change exceeds error and weather."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from crackfleet.assessment.changes import Series
from crackfleet.settings import Trends

Z_90 = 1.645
# This share of the allowance stays when both temperatures are known, since air is not concrete.
LEAST_TEMPERATURE_SHARE = 0.3
UNSCALED_TEMPERATURE_PX = 0.4


class Rate(NamedTuple):
    """A change per year, with its standard error."""

    per_year: float
    error: float  # one standard error

    def times(self, factor: float, factor_error: float = 0.0) -> Rate:
        """Returns the rate multiplied by a factor whose own error is given as a share."""
        value = self.per_year * factor
        return Rate(value, math.hypot(self.error * factor, value * factor_error))

    @property
    def interval(self) -> tuple[float, float, float]:
        """Returns the rate, and the ends of its 90% interval."""
        return self.per_year, self.per_year - Z_90 * self.error, self.per_year + Z_90 * self.error


def fit_rate(years: np.ndarray, series: Series, allowance: float = 0.0) -> Rate:
    """Returns the slope of a weighted line through the series.

    Its error grows with the scatter, and includes the allowance as a 90% bound.
    """
    slope, spread, misfit = _line(years, series)
    scatter = max(misfit / max(len(years) - 2, 1), 1)
    error = math.hypot(math.sqrt(scatter / spread), allowance / Z_90 / np.ptp(years))
    return Rate(slope, error)


def _line(years: np.ndarray, series: Series) -> tuple[float, float, float]:
    """Returns a weighted line's slope, the weighted spread of the years, and its chi-square."""
    weights = series.errors**-2.0
    offsets = years - np.average(years, weights=weights)
    spread = weights @ offsets**2
    slope = weights @ (offsets * series.values) / spread
    residuals = series.values - np.average(series.values, weights=weights) - slope * offsets
    return float(slope), float(spread), float(weights @ residuals**2)


def start_of_pace(
    years: np.ndarray, series: Series, z: float, allowance_since: Callable[[int], float]
) -> int:
    """Returns the first reading of a crack's present pace, which is 0 unless it has sped up.

    The pace is that of the longest run of latest readings that lie on a line. One low reading is
    no start, since it may be a bad one, but two are: the crack was repaired.
    """
    values, errors = series
    loose = Series(values, np.hypot(errors, allowance_since(0) / Z_90 / math.sqrt(2)))

    def fits(first: int) -> bool:
        freedom = len(years) - first - 2
        most = freedom + 2 * math.sqrt(2 * freedom)
        return not freedom or _line(years[first:], loose.since(first))[2] <= most

    first = next(filter(fits, range(len(years))))
    if not first or not has_risen(series.since(first), z, allowance_since(first)):
        return 0
    peak = int(values[:first].argmax())
    lower = values[peak] - values > z * np.hypot(errors[peak], errors) + allowance_since(0)
    if lower[first]:
        return first if lower[first + 1] else 0
    is_faster = _line(years[first:], series.since(first))[0] > _line(years, series)[0]
    return first if is_faster and has_risen(series, z, allowance_since(0)) else 0


def has_risen(series: Series, z: float, allowance: float = 0.0) -> bool:
    """Tells whether the series rose from first to last by `z` errors plus the allowance.

    One low first reading among several is not enough.
    """
    values, errors = series
    whole = values[-1] - values[0] > z * math.hypot(errors[0], errors[-1]) + allowance
    return bool(whole and values[-1] - np.median(values[:-1]) > errors[-1])


def has_fallen(series: Series, z: float, allowance: float = 0.0) -> bool:
    return has_risen(Series(-series.values, series.errors), z, allowance)


def temperature_px(
    settings: Trends, mm_per_px: float | None, width_px: float, cooling_c: float | None
) -> float:
    """Returns how many pixels a crack may have opened because it was `cooling_c` colder."""
    allowance_mm = settings.temperature_mm
    if cooling_c is not None:
        opened_mm = settings.mm_per_degree * max(cooling_c, 0)
        allowance_mm = LEAST_TEMPERATURE_SHARE * allowance_mm + opened_mm
    if mm_per_px:
        return allowance_mm / mm_per_px
    usual_px = max(settings.temperature_share * width_px, UNSCALED_TEMPERATURE_PX)
    return usual_px * allowance_mm / settings.temperature_mm
