"""Pools the rates of the fleet's growing cracks into a prior for the rate of any one.

Every run needs the priors, so this module is light to import.
"""

import math
from collections.abc import Iterable

from crackfleet.records import RatePrior, RateSums
from crackfleet.tables.ledger import Ledger

MIN_FLEET = 10  # a prior needs this many growing cracks
# The prior moves in steps of the log rate, so that one upload seldom changes other bridges' rows.
PRIOR_STEP, MIN_SPREAD = 0.25, 0.5


def sum_rates(rates: Iterable[float]) -> RateSums:
    """Returns the count of the positive rates, and the sums of their logs and squared logs."""
    logs = [math.log(rate) for rate in rates if rate > 0]
    return RateSums(len(logs), math.fsum(logs), math.fsum(value**2 for value in logs))


def fleet_priors(ledger: Ledger) -> dict[str, RatePrior]:
    """Returns a prior for each kind of rate that enough cracks of the fleet have."""
    kinds: dict[str, list[RateSums]] = {}
    for growth in ledger.growth.values():
        for kind, part in growth.tallies.items():
            kinds.setdefault(kind, []).append(part)
    return {kind: prior for kind, parts in kinds.items() if (prior := _prior(parts))}


def _prior(parts: list[RateSums]) -> RatePrior | None:
    count = sum(part.cracks for part in parts)
    if count < MIN_FLEET:
        return None
    mean = math.fsum(part.total for part in parts) / count
    spread = math.sqrt(max(math.fsum(part.squares for part in parts) / count - mean**2, 0))
    steps = round(mean / PRIOR_STEP), round(max(spread, MIN_SPREAD) / PRIOR_STEP)
    return RatePrior(steps[0] * PRIOR_STEP, steps[1] * PRIOR_STEP)
