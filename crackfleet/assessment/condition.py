"""Decides which of a track's readings still hold, so that it gets better only on evidence.

Each stretch of a crack keeps its last good reading until a later view measures it again, a view
that could have shown it proves it gone, or an engineer gauges the crack. The worst reading that
still holds is the track's condition.
"""

import datetime
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from crackfleet.archive.stated_facts import Facts
from crackfleet.assessment.absence import Visibility, look_for, resolves
from crackfleet.assessment.rated_cracks import RatedCrack, RatedSightings
from crackfleet.assessment.rating import states_of
from crackfleet.geometry import transform_points
from crackfleet.matching.outlines import Outline
from crackfleet.matching.photo_graph import PhotoGraph
from crackfleet.matching.tracks import Sighting
from crackfleet.states import Limits, State, crack_state, worst
from crackfleet.vision.widest import SUSTAINED_PX, width_figures

BETTER_SCALE = 2  # a later scale is trusted over an earlier one if its error is this much smaller
WIDEST_SHARE = 0.9  # of a reading's width: points this wide are its widest stretch


@dataclass(frozen=True, eq=False)
class HeldReading:
    """An inspection's reading of a track, and the stretch for which it still holds."""

    outline: Outline
    sighting: Sighting
    rated: RatedCrack
    stretch: np.ndarray  # a mask of the outline's points
    width: float  # the stretch's greatest, in the reference photo's pixels
    seen_on: datetime.date  # the last inspection that measured most of the stretch

    @property
    def mm_per_px(self) -> float | None:
        """Returns the scale of the reference photo by this reading, or by its gauge."""
        width_mm = self.rated.rating.max_width_mm
        return width_mm and width_mm / self.outline.max_width_of(self.sighting)

    @property
    def width_mm(self) -> float | None:
        width_mm = self.rated.rating.max_width_mm
        return width_mm and width_mm * (self.width / self.outline.max_width_of(self.sighting))

    @property
    def error_mm(self) -> float:
        return self.rated.rating.width_error_mm or 0


class Condition(NamedTuple):
    """What is known of a track after an inspection."""

    reading: HeldReading  # the one that sets the state; the last one, if the crack is gone
    state: State
    facts: Facts  # the track's latest
    longer: float  # its greatest length that still holds, over that of `reading`
    is_gone: bool


def best_sighting(outline: Outline, rated: RatedSightings) -> Sighting:
    """Returns the sighting that sets an inspection's reading: the worst, and then the widest."""
    return max(outline.shown, key=lambda s: (rated[s].rating.state.rank, outline.max_width_of(s)))


def conditions(
    outlines: Sequence[Outline],
    rated: RatedSightings,
    dates: Sequence[datetime.date],
    gauged_on: Collection[datetime.date],
    graph: PhotoGraph,
    limits: Limits,
) -> Iterator[Condition]:
    """Yields a track's condition after each of its bridge's inspections, from its first on."""
    found = {outline.inspection: outline for outline in outlines}
    held: list[HeldReading] = []
    for date in (date for date in dates if date >= outlines[0].inspection):
        if outline := found.get(date):
            sighting, whole = best_sighting(outline, rated), np.ones(len(outline.points), bool)
            width = outline.max_width_of(sighting)
            last = HeldReading(outline, sighting, rated[sighting], whole, width, date)
            earlier = [] if date in gauged_on else held
            held = [*filter(None, (_after_reading(one, last, limits) for one in earlier)), last]
        else:
            held = list(filter(None, (_after_search(one, date, graph) for one in held)))
        yield _condition(held, last, limits)


def _condition(held: Sequence[HeldReading], last: HeldReading, limits: Limits) -> Condition:
    """Returns the worst of the held readings. Of two that are alike, the later one is taken."""
    facts = last.rated.facts
    if not held:
        return Condition(last, last.rated.rating.state, facts, 1.0, True)
    chosen, state = held[-1], _state(held[-1], facts, limits)
    for one in reversed(held[:-1]):
        own = _state(one, facts, limits)
        margin = max(one.error_mm, chosen.error_mm)
        is_wider = (one.width_mm or 0) > (chosen.width_mm or 0) + margin
        if own.rank > state.rank or (own is state and is_wider):
            chosen, state = one, own
    longer = max(one.outline.steps.sum() for one in held) / chosen.outline.steps.sum()
    return Condition(chosen, state, facts, float(longer), False)


def _state(one: HeldReading, facts: Facts, limits: Limits, width_mm: float | None = None) -> State:
    """Returns the state of a held reading, or of another width, under the track's latest facts."""
    own = limits.of(facts.material_or_default or one.rated.facts.material_or_default)
    width_mm = width_mm or one.width_mm
    return states_of(width_mm, one.error_mm, own)[0] if width_mm else crack_state(None, own)


def _after_reading(one: HeldReading, later: HeldReading, limits: Limits) -> HeldReading | None:
    """Returns what still holds of a reading once a later one is made, if anything does."""
    index = later.outline.nearest(one.outline.points, one.outline.reach)
    widths = np.where(index >= 0, later.outline.widths[index], np.nan)
    seen = one.stretch & np.isfinite(widths)
    rest = _part(one, one.stretch & ~seen)
    before, now = _part(one, seen) if rest else one, _widest(one.outline, seen, widths)
    if not (before and now):
        return one
    # A short stretch that widens may be too short to count as sustained, but it has not narrowed.
    if (at_widest := seen & (one.outline.widths >= WIDEST_SHARE * before.width)).any():
        now = max(now, float(np.median(widths[at_widest])))
    if _is_superseded(before, later, now, limits):
        return rest
    return one if rest and rest.width > before.width else replace(one, seen_on=later.seen_on)


def _is_superseded(before: HeldReading, later: HeldReading, now: float, limits: Limits) -> bool:
    """Tells whether a later reading, which found a stretch `now` wide, takes the earlier's place.

    One that would lower the state must be sharp enough, and narrower by more than its error. The
    two are compared through the registration, so that a wrong scale cannot narrow a crack.
    """
    facts = later.rated.facts
    state = _state(later, facts, limits)
    if not (before.width_mm and before.mm_per_px):
        return True
    if (earlier := _state(before, facts, limits)).rank <= state.rank:
        return True
    own_error, earlier_error = (one.rated.rating.scale_error or np.inf for one in (later, before))
    better_scale = later.mm_per_px if BETTER_SCALE * own_error <= earlier_error else None
    now_mm = now * (better_scale or before.mm_per_px)
    crack, pixel = later.sighting.crack, later.outline.pixel_of[later.sighting][1]
    error_mm = max(later.error_mm, crack.width_error_px * pixel * now_mm / now)
    is_sharp = resolves(later.sighting.photo, before.sighting.photo, before.width / pixel)
    if earlier is State.UNRATED:
        return is_sharp
    is_lower = worst([_state(later, facts, limits, now_mm), state]) is state
    return is_sharp and is_lower and now_mm + error_mm < before.width_mm


def _after_search(one: HeldReading, date: datetime.date, graph: PhotoGraph) -> HeldReading | None:
    """Returns what still holds of a reading after an inspection that did not find the crack."""
    search = look_for(one.outline, date, graph, one.stretch)
    is_absent = search.visibility is Visibility.ABSENT
    return _part(one, one.stretch & ~search.clear) if is_absent else one


def _part(one: HeldReading, stretch: np.ndarray) -> HeldReading | None:
    """Returns a reading for just this stretch, or None if that is too short to have a width."""
    outline = one.outline
    if (stretch == one.stretch).all():
        return one
    if not (width := _widest(outline, stretch, outline.widths)):
        return None
    widest_px = np.array([one.sighting.crack.widest_px])
    spot = np.nan_to_num(transform_points(widest_px, outline.to_reference[one.sighting]))
    has_spot = stretch[outline.tree.query(spot)[1][0]]
    return replace(one, stretch=stretch, width=one.width if has_spot else min(width, one.width))


def _widest(outline: Outline, stretch: np.ndarray, widths: np.ndarray) -> float | None:
    """Returns the greatest sustained width along a stretch, leaving out its short pieces."""
    pixel, index = float(np.median(outline.pixels)), np.flatnonzero(stretch)
    breaks = (np.diff(index) > 1) | (outline.steps[index[1:]] == 0)  # a branch begins with no step
    pieces = [
        piece
        for piece in np.split(index, np.flatnonzero(breaks) + 1)
        if outline.steps[piece[1:]].sum() >= SUSTAINED_PX * pixel
        and np.isfinite(widths[piece]).any()
    ]
    if not pieces:
        return None
    paths, own = (
        [values[piece] / pixel for piece in pieces] for values in (outline.points, widths)
    )
    return width_figures(paths, own).widest_px * pixel
