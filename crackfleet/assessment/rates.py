"""Rates with their intervals, and whether a change is more than error and weather."""

import math
from typing import NamedTuple

import numpy as np

from crackfleet.assessment.changes import Series
from crackfleet.settings import Trends

Z_90 = 1.645
# The standard errors that a change must exceed, before any allowance. A part is the pick of many.
WIDTH_Z, PART_Z, LENGTH_Z = 2.0, 4.0, 3.0
LEAST_TEMPERATURE_SHARE = 0.3  # of the allowance stays when both are known: air is not concrete
UNSCALED_TEMPERATURE_PX = 0.4


class Rate(NamedTuple):
    per_year: float
    error: float  # one standard error

    def times(self, factor: float, factor_error: float = 0.0) -> Rate:
        value = self.per_year * factor
        return Rate(value, math.hypot(self.error * factor, value * factor_error))

    @property
    def interval(self) -> tuple[float, float, float]:
        """The rate, and the ends of its 90% interval."""
        return self.per_year, self.per_year - Z_90 * self.error, self.per_year + Z_90 * self.error


def fit_rate(years: np.ndarray, series: Series, allowance: float = 0.0) -> Rate:
    """A weighted line. Its error grows with the scatter, and holds the allowance as a 90% bound."""
    weights = series.errors**-2.0
    offsets = years - np.average(years, weights=weights)
    spread = weights @ offsets**2
    slope = weights @ (offsets * series.values) / spread
    residuals = series.values - np.average(series.values, weights=weights) - slope * offsets
    scatter = max(weights @ residuals**2 / max(len(years) - 2, 1), 1)
    return Rate(
        float(slope), math.hypot(math.sqrt(scatter / spread), allowance / Z_90 / np.ptp(years))
    )


def has_risen(series: Series, z: float, allowance: float = 0.0) -> bool:
    """From the first reading to the last. One low first reading among several is not enough."""
    values, errors = series
    whole = values[-1] - values[0] > z * math.hypot(errors[0], errors[-1]) + allowance
    return bool(whole and values[-1] - np.median(values[:-1]) > errors[-1])


def has_fallen(series: Series, z: float, allowance: float = 0.0) -> bool:
    return has_risen(Series(-series.values, series.errors), z, allowance)


def temperature_px(
    settings: Trends, cooling_c: float | None, mm_per_px: float | None, width_px: float
) -> float:
    """How much a crack may have opened because the concrete was this much colder."""
    allowance_mm = settings.temperature_mm
    if cooling_c is not None:
        allowance_mm = LEAST_TEMPERATURE_SHARE * allowance_mm + settings.mm_per_degree * max(
            cooling_c, 0
        )
    if mm_per_px:
        return allowance_mm / mm_per_px
    usual_px = max(settings.temperature_share * width_px, UNSCALED_TEMPERATURE_PX)
    return usual_px * allowance_mm / settings.temperature_mm
