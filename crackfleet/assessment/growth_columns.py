"""Expresses a track's measured changes as columns of `trends` and `readings`."""

import math

import numpy as np

from crackfleet.assessment.baselines import TrackChanges
from crackfleet.assessment.changes import Series, Widening
from crackfleet.assessment.growth_rates import Z_90, Rate, fit_rate
from crackfleet.assessment.life import PARIS_POWER, paris_age
from crackfleet.assessment.track_facts import ReferenceScale
from crackfleet.matching.outlines import Outline


def rate_columns(
    size: str, rate: Rate, mean_px: float, scale: ReferenceScale | None
) -> dict[str, float]:
    """Returns a rate and its 90% interval, as a share of the mean size and in millimetres."""
    rates = {"percent": rate.times(100 / mean_px)} if mean_px > 0 else {}
    rates |= {"mm": rate.times(*scale)} if scale else {}
    return {
        f"{size}_rate_{unit}_per_year{end}": float(value)
        for unit, own in rates.items()
        for end, value in zip(("", "_low", "_high"), own.interval, strict=True)
    }


def paris_columns(
    years: np.ndarray, length: Series, length_mm: float, scale: ReferenceScale
) -> dict[str, float]:
    # What not every inspection covered counts towards the length, but not towards its change.
    gains_mm = (length.values - length.values[-1]) * scale.mm_per_px
    lengths_mm = np.maximum(length_mm + gains_mm, 1e-3)
    errors = length.errors * scale.mm_per_px / lengths_mm**PARIS_POWER
    rate, error = fit_rate(years, Series(paris_age(lengths_mm), errors))
    return {"paris_rate": rate, "paris_rate_error": error}


def sliding_columns(
    opened: Widening, changes: TrackChanges, scale: ReferenceScale
) -> dict[str, float]:
    ends = opened.outlines[0], opened.outlines[-1]
    slid_px = float(np.median(changes.between(*ends, "sliding", opened.points)))
    error_px = Z_90 * math.hypot(*changes.errors(ends, "sliding", opened.points))
    return {"slid_mm": slid_px * scale.mm_per_px, "slid_error_mm": error_px * scale.mm_per_px}


def reading_columns(
    own: Widening, mean_px: float, scale: ReferenceScale | None
) -> dict[Outline, dict[str, float]]:
    """Returns how much each compared reading has widened since the first."""
    units = {"percent": 100 / mean_px} if mean_px > 0 else {}
    units |= {"mm": scale.mm_per_px} if scale else {}
    values, errors = own.width
    return {
        outline: {
            f"widened_{name}{unit}": float(px * factor)
            for unit, factor in units.items()
            for name, px in (("", value - values[0]), ("error_", Z_90 * error))
        }
        for outline, value, error in zip(own.outlines, values, errors, strict=True)
    }
