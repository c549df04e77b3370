"""Years until a limit, from a crack's own rate pooled with those of the fleet's growing cracks."""

import math
from collections.abc import Iterable, Mapping
from statistics import NormalDist

import numpy as np

from crackfleet.assessment.rates import Rate
from crackfleet.records import Prior, Tally

MIN_FLEET = 10  # growing cracks, for a prior
# The prior moves in steps of the log rate, so that one upload seldom changes other bridges' rows.
PRIOR_STEP, MIN_SPREAD = 0.25, 0.5
FUTURE_SPREAD = 0.2  # of the log rate: an allowance, since a crack need not keep its pace
PARIS_POWER = 1.5  # of the length, in da/dN: Paris's exponent of 3 for steel, halved
_Z = np.array([NormalDist().inv_cdf((step + 0.5) / 41) for step in range(41)])


def tally(rates: Iterable[float]) -> Tally:
    logs = [math.log(rate) for rate in rates if rate > 0]
    return Tally(len(logs), math.fsum(logs), math.fsum(value**2 for value in logs))


def fleet_priors(bridges: Iterable[Mapping[str, Tally]]) -> dict[str, Prior]:
    """For each kind of rate that enough cracks of the fleet have."""
    kinds: dict[str, list[Tally]] = {}
    for tallies in bridges:
        for kind, part in tallies.items():
            kinds.setdefault(kind, []).append(part)
    return {kind: prior for kind, parts in kinds.items() if (prior := _prior(parts))}


def _prior(parts: list[Tally]) -> Prior | None:
    count = sum(part.cracks for part in parts)
    if count < MIN_FLEET:
        return None
    mean = math.fsum(part.total for part in parts) / count
    spread = math.sqrt(max(math.fsum(part.squares for part in parts) / count - mean**2, 0))
    return Prior(
        *(round(value / PRIOR_STEP) * PRIOR_STEP for value in (mean, max(spread, MIN_SPREAD)))
    )


def paris_age(size: np.ndarray | float, power: float = PARIS_POWER) -> np.ndarray:
    """The function of size that grows evenly with time when da/dN is proportional to a^power."""
    return np.log(size) if abs(power - 1) < 1e-6 else np.power(size, 1 - power) / (1 - power)


def spread_of(value: float, error: float) -> np.ndarray:
    """Equally likely values of a normal quantity."""
    return value + error * _Z


def years_to_go(gaps: np.ndarray, rate: Rate, prior: Prior | None) -> tuple[float, float, float]:
    """The median and the 90% interval, from equally likely `gaps` and a positive rate."""
    log_rate, variance = math.log(rate.per_year), (rate.error / rate.per_year) ** 2
    if prior:
        share = variance / (variance + prior.spread**2)
        log_rate, variance = log_rate + share * (prior.log_rate - log_rate), variance * (1 - share)
    rates = np.exp(spread_of(log_rate, math.sqrt(variance + FUTURE_SPREAD**2)))
    middle, low, high = np.quantile(
        np.maximum(gaps, 0)[:, None] / rates, [0.5, 0.05, 0.95]
    ).tolist()
    return middle, low, high
