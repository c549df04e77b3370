"""Estimates remaining fatigue life from gauge readings.

Paris's law makes `paris_age` grow evenly with time, at a pace that depends on the crack's load. So
a crack's own pace gives a first estimate. The other cracks then say how the pace over the sizes it
has passed has foretold the pace over those it has left: a regression whose prior is the law itself.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize, stats

from crackfleet.assessment.life import PARIS_POWER, paris_age

POWER_RANGE, POWER_SPREAD = (0.0, 4.0), 0.5
RECENT_SHARE = 1 / 3  # the recent pace is taken over this last share of the age passed
# The prior: the log pace ahead is the mean of the whole and the recent one, give or take these.
OFFSET_SPREAD, WEIGHT_SPREAD, SCATTER, SCATTER_WEIGHT = 0.3, 0.3, 0.15, 1.0
MIN_OVERLAP = 0.6  # the share of a range of ages that a crack must have passed to give its pace
MIN_FLEET, MAX_FLEET = 3, 300
SMOOTHED = 5  # this many of the last readings give the present size


class Readings(NamedTuple):
    """One crack's gauge readings, as two arrays of equal length."""

    times: np.ndarray  # rising
    sizes: np.ndarray  # positive


class Life(NamedTuple):
    """A crack's remaining life with its 90% interval, or the reason why it has none."""

    remaining: float | None
    remaining_low: float | None
    remaining_high: float | None
    reason: str | None = None


class _Path(NamedTuple):
    """The times at which a crack reached each age. Sorting the ages evens out gauge noise."""

    ages: np.ndarray
    times: np.ndarray

    def log_pace(self, start: float, end: float) -> float:
        """Returns the log of the time per unit of age, over the part of this range passed.

        It is NaN when the crack has been through too little of the range.
        """
        low, high = max(start, self.ages[0]), min(end, self.ages[-1])
        if high - low < MIN_OVERLAP * (end - start) or high <= low:
            return math.nan
        first, last = np.interp([low, high], self.ages, self.times)
        return math.log((last - first) / (high - low)) if last > first else math.nan


def remaining_lives(
    cracks: Mapping[str, Readings], limit: float, only: Sequence[str] = ()
) -> dict[str, Life]:
    """Returns the life of every crack, or of those in `only`. It learns from all of them."""
    scaled = {name: Readings(times, sizes / limit) for name, (times, sizes) in cracks.items()}
    growing = {name: readings for name, readings in scaled.items() if _grows(readings)}
    power, power_error = _fit_power(list(growing.values()))
    paths = {
        name: _Path(np.sort(paris_age(sizes, power)), times)
        for name, (times, sizes) in growing.items()
    }
    furthest = sorted(paths, key=lambda name: (-paths[name].ages[-1], name))[:MAX_FLEET]
    lives = {}
    for name in only or scaled:
        readings = scaled[name]
        others = [paths[other] for other in furthest if other != name]
        if not len(readings.sizes):
            lives[name] = Life(None, None, None, "it has no reading above zero")
        elif readings.sizes[-1] >= 1:
            lives[name] = Life(0.0, 0.0, 0.0, "it has reached the limit")
        elif name in paths:
            lives[name] = _from_own_pace(readings, paths[name], others, power, power_error)
        elif len(readings.sizes) > 1:
            lives[name] = Life(None, None, None, "its readings show no growth")
        else:
            lives[name] = _from_fleet(float(paris_age(readings.sizes[0], power)), others, power)
    return lives


def _grows(readings: Readings) -> bool:
    times, sizes = readings
    if len(sizes) < 2 or sizes[-1] <= sizes[0]:
        return False
    steady = bool((np.diff(sizes) >= 0).all())
    return steady or stats.linregress(times, np.log(sizes), alternative="greater").pvalue < 0.02


def _fit_power(cracks: Sequence[Readings]) -> tuple[float, float]:
    """Returns the power of size that makes the cracks' ages straightest in time, and its error."""
    cracks = [readings for readings in cracks if len(readings.times) > 2][:MAX_FLEET]

    def misfit(power: float) -> float:
        total = ((power - PARIS_POWER) / POWER_SPREAD) ** 2
        for times, sizes in cracks:
            ages = paris_age(sizes, power)
            weights = sizes ** (power - 1)  # they turn the errors into shares of size
            line = np.polyval(np.polyfit(times - times[0], ages, 1, w=weights), times - times[0])
            # Readings of one crack are far from independent, so it counts for a few at most.
            scatter = np.mean(((ages - line) * weights) ** 2)
            total += min(len(times) - 2, 4) * math.log(scatter + 0.002**2)
        return total

    power = float(optimize.minimize_scalar(misfit, bounds=POWER_RANGE, method="bounded").x)
    curvature = (misfit(power + 0.2) + misfit(power - 0.2) - 2 * misfit(power)) / 0.2**2
    return power, min(math.sqrt(2 / max(curvature, 1e-9)), POWER_SPREAD)


def _from_own_pace(
    readings: Readings, own: _Path, others: Sequence[_Path], power: float, power_error: float
) -> Life:
    """Estimates a life from the crack's own pace, corrected by how the other cracks went on."""
    now, noise = _present_age(readings, power)
    start, last, end = own.ages[0], own.ages[-1], float(paris_age(1.0, power))
    ranges = (start, last), (last - RECENT_SHARE * (last - start), last)  # whole and recent
    paces = np.array([own.log_pace(*span) for span in ranges])
    paces[1] = paces[1] if np.isfinite(paces[1]) else paces[0]
    spans = *ranges, (now, end)
    table = np.array([[path.log_pace(*span) for span in spans] for path in others]).reshape(-1, 3)
    table = table[np.isfinite(table).all(axis=1)]
    # Far beyond its readings, a wrong power is a wrong pace.
    reach = math.log(1 / readings.sizes[0]) / 2
    middle = table[:, :2].mean(axis=0) if len(table) else paces
    terms = np.column_stack([np.ones(len(table)), table[:, :2] - middle])
    prior = np.array([math.hypot(OFFSET_SPREAD, power_error * reach), WEIGHT_SPREAD, WEIGHT_SPREAD])
    surprises, own_terms = table[:, 2] - table[:, :2].mean(axis=1), np.append(1, paces - middle)
    variance, freedom = SCATTER**2, len(table) + SCATTER_WEIGHT
    for _ in range(5):  # the weights and the scatter depend on each other
        covariance = np.linalg.inv(terms.T @ terms / variance + np.diag(prior**-2))
        weights = covariance @ terms.T @ surprises / variance
        fitted = np.trace(covariance @ terms.T @ terms) / variance
        squares = np.sum((surprises - terms @ weights) ** 2)
        variance = (squares + SCATTER_WEIGHT * SCATTER**2) / (freedom - fitted)
    left = max(end - now, noise / 2)
    variance += own_terms @ covariance @ own_terms + min(noise / left, 1) ** 2
    # The gauge's noise blurs the crack's own pace, but the other cracks' scatter holds that too.
    variance += 2 * (noise / (last - start)) ** 2 / (1 + len(table))
    return _life(math.log(left) + paces.mean() + own_terms @ weights, variance, freedom + 3)


def _present_age(readings: Readings, power: float) -> tuple[float, float]:
    """Returns the present age and its standard error, from a line through the last readings."""
    times, ages = readings.times[-SMOOTHED:], paris_age(readings.sizes[-SMOOTHED:], power)
    if len(times) < 3:
        return float(ages[-1]), 0.0
    line = stats.linregress(times - times[-1], ages)
    return float(line.intercept), float(np.nan_to_num(line.intercept_stderr)) + 1e-12


def _from_fleet(now: float, others: Sequence[_Path], power: float) -> Life:
    """Estimates the life of a crack with one reading, from others that grew from its size."""
    end = float(paris_age(1.0, power))
    paces = [pace for path in others if math.isfinite(pace := path.log_pace(now, end))]
    if len(paces) < MIN_FLEET:
        reason = "it has one reading, and too few other cracks grew from its size"
        return Life(None, None, None, reason)
    variance = float(np.var(paces, ddof=1)) * (1 + 1 / len(paces))
    return _life(math.log(end - now) + float(np.mean(paces)), variance, len(paces) - 1)


def _life(log_life: float, variance: float, freedom: float) -> Life:
    """Returns a life with its 90% interval, from Student's t distribution of its log."""
    half = float(stats.t.ppf(0.95, freedom)) * math.sqrt(variance)
    return Life(math.exp(log_life), math.exp(log_life - half), math.exp(log_life + half))
