"""Fits rates with their intervals, and tests whether a change exceeds error and weather."""

import math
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
    weights = series.errors**-2.0
    offsets = years - np.average(years, weights=weights)
    spread = weights @ offsets**2
    slope = weights @ (offsets * series.values) / spread
    residuals = series.values - np.average(series.values, weights=weights) - slope * offsets
    scatter = max(weights @ residuals**2 / max(len(years) - 2, 1), 1)
    error = math.hypot(math.sqrt(scatter / spread), allowance / Z_90 / np.ptp(years))
    return Rate(float(slope), error)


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
    settings: Trends, cooling_c: float | None, mm_per_px: float | None, width_px: float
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
