"""Marks for review the cracks whose doubt could change their bridge's class."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from crackfleet.assessment.condition import Condition
from crackfleet.assessment.priority import rule_met, urgency
from crackfleet.assessment.rating import states_of
from crackfleet.assessment.votes import Votes
from crackfleet.states import Limits, State
from crackfleet.tables.history_schema import Trend, TrendRow
from crackfleet.tables.schema import Review
from crackfleet.words import count

SURE = 0.9  # a find with less confidence is unsure
NEAR_LIMIT = "its width is within its error of a limit"
WIDER_STRETCH = "it has a wider stretch that was taken for a stain or a chip"
MOST_MARKED = 3  # of the doubtful cracks that share the deciding of a class


class Doubt(NamedTuple):
    """This is how a track's state may be wrong."""

    unsure: str | None  # why it may be no crack, in words
    low: State  # at its width less its error
    high: State
    why_high: str


def doubt_about(
    condition: Condition, votes: Votes, reviewed_on: datetime.date, limits: Limits
) -> Doubt:
    """Returns the doubt about the reading that sets a state. An engineer's word settles it."""
    held, unsure, why = condition.reading, None, NEAR_LIMIT
    low = high = condition.state
    if held.width_mm and reviewed_on < held.outline.inspection:
        own = limits.of(condition.facts.material_or_default or held.rated.facts.material_or_default)
        _, low, high = states_of(held.width_mm, held.error_mm, own)
        if held.stretch.all() and held.rated.rating.state_high.rank > high.rank:
            high, why = held.rated.rating.state_high, WIDER_STRETCH
    if held.rated.review not in (Review.CONFIRMED, Review.GAUGED) and votes.confidence < SURE:
        unsure = f"it is only {votes.confidence:.0%} likely to be a crack"
        if votes.against:
            unsure += f", as it does not show so in {count(votes.against, 'other photo')}"
    return Doubt(unsure, low, high, why)


def mark_deciders(trends: Sequence[TrendRow], doubts: Mapping[str, Doubt]) -> list[TrendRow]:
    """Returns a bridge's trends, in which doubtful cracks that decide its class need review.

    They decide it if no sure crack would keep it in that class, or if one could raise it.
    """
    cracks = sorted((row for row in trends if row.trend is not Trend.NOT_FOUND), key=urgency)
    if not cracks:
        return list(trends)
    best = rule_met(cracks[0])

    def may_fall(row: TrendRow) -> str | None:
        doubt = doubts[row.track_id]
        is_near = rule_met(replace(row, state=doubt.low)) > best
        return doubt.unsure or (f"{NEAR_LIMIT}, so it may be {doubt.low}" if is_near else None)

    reasons = {row.track_id: may_fall(row) for row in cracks if rule_met(row) == best}
    reasons = dict(list(reasons.items())[:MOST_MARKED]) if all(reasons.values()) else {}
    for row in cracks:
        doubt = doubts[row.track_id]
        if rule_met(replace(row, state=doubt.high)) < best:
            reasons[row.track_id] = doubt.unsure or f"{doubt.why_high}, so it may be {doubt.high}"
            break
    return [
        replace(row, needs_review=True, review_reason=row.review_reason or reasons[row.track_id])
        if row.track_id in reasons
        else row
        for row in trends
    ]
