"""Estimates the years until a limit, from a crack's own rate pooled with the fleet's prior."""

import math
from statistics import NormalDist

import numpy as np

from crackfleet.assessment.growth_rates import Rate
from crackfleet.records import RatePrior

FUTURE_SPREAD = 0.2  # an allowance on the log rate, since a crack need not keep its pace
PARIS_POWER = 1.5  # the power of the length in da/dN: Paris's exponent of 3 for steel, halved
_Z = np.array([NormalDist().inv_cdf((step + 0.5) / 41) for step in range(41)])


def paris_age(size: np.ndarray | float, power: float = PARIS_POWER) -> np.ndarray:
    """Returns the function of size that grows evenly in time when da/dN goes with a^power."""
    return np.log(size) if abs(power - 1) < 1e-6 else np.power(size, 1 - power) / (1 - power)


def normal_quantiles(value: float, error: float) -> np.ndarray:
    """Returns equally likely values of a normally distributed quantity."""
    return value + error * _Z


def years_to_go(
    gaps: np.ndarray, rate: Rate, prior: RatePrior | None
) -> tuple[float, float, float]:
    """Returns the median years to the limit, and the ends of their 90% interval.

    `gaps` are equally likely distances to the limit, and the rate must be positive.
    """
    log_rate, variance = math.log(rate.per_year), (rate.error / rate.per_year) ** 2
    if prior:
        share = variance / (variance + prior.spread**2)
        log_rate, variance = log_rate + share * (prior.log_rate - log_rate), variance * (1 - share)
    rates = np.exp(normal_quantiles(log_rate, math.sqrt(variance + FUTURE_SPREAD**2)))
    years = np.maximum(gaps, 0)[:, None] / rates
    middle, low, high = np.quantile(years, [0.5, 0.05, 0.95]).tolist()
    return middle, low, high
