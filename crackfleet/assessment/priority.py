"""Ranks bridges by urgency. The first of `RULES` that a bridge meets is its priority class."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from crackfleet.states import State, is_steel_element, worst
from crackfleet.tables.history_schema import BridgeRow, Trend, TrendRow

SOON_YEARS = 5
MOSTLY = 0.5
_UNRATED = (State.UNSCALED, State.UNRATED)


def _grows(crack: TrendRow) -> bool:
    return crack.widening or crack.lengthening


def _is_soon(crack: TrendRow) -> bool:
    return crack.years_to_next_limit is not None and crack.years_to_next_limit <= SOON_YEARS


RULES: tuple[tuple[str, Callable[[TrendRow], bool]], ...] = (
    ("on steel", lambda crack: is_steel_element(crack.material, crack.material_source)),
    ("macro and growing", lambda crack: crack.state is State.MACRO and _grows(crack)),
    ("macro", lambda crack: crack.state is State.MACRO),
    ("growing", lambda c: _grows(c) and (c.state is not State.MICRO or _is_soon(c))),
    ("medium", lambda crack: crack.state is State.MEDIUM),
    ("not rated, for lack of a scale or of width limits", lambda crack: crack.state in _UNRATED),
    ("micro and growing", _grows),
)
NOT_SHOWN_SOUND, MICRO, SOUND = (len(RULES) + step for step in (1, 2, 3))
_FUSION_CLASSES = {State.MACRO: 3, State.MEDIUM: 5}


def summarise(bridge: BridgeRow, trends: Sequence[TrendRow]) -> BridgeRow:
    """Returns the bridge's row with every column that follows from its cracks, except the rank."""
    cracks = [crack for crack in trends if crack.trend is not Trend.NOT_FOUND]
    state = worst([*(crack.state for crack in cracks), bridge.fusion_set_state or State.NONE])
    is_unproven = state is State.NONE and (_is_unreadable(bridge) or _is_coarse(bridge))
    known = None if is_unproven else state
    scaled = [crack.length_mm for crack in cracks if crack.length_mm]
    years = [crack.years_to_next_limit for crack in cracks if crack.years_to_next_limit is not None]
    priority_class, reasons = _classify(bridge, cracks)
    return replace(
        bridge,
        state=known,
        severity=known.severity if known else None,
        cracks=len(cracks),
        growing=sum(map(_grows, cracks)),
        new=sum(crack.trend is Trend.NEW for crack in cracks),
        not_found=len(trends) - len(cracks),
        max_width_mm=max(filter(None, (crack.max_width_mm for crack in cracks)), default=None),
        length_mm=sum(scaled) if scaled else None,
        length_px=sum(crack.length_px for crack in cracks),
        growth_percent_per_year=max(map(_percent, filter(_grows, cracks)), default=None),
        years_to_next_limit=min(years, default=None),
        priority_class=priority_class,
        priority_reason="; ".join(reasons),
    )


def ranked(bridges: Sequence[BridgeRow]) -> list[BridgeRow]:
    """Returns the bridges in order of priority, each with its rank.

    Within a class, the order is by soonest limit, fastest growth, widest crack and most cracking.
    """

    def order(bridge: BridgeRow) -> tuple[float | str | None, ...]:
        years = math.inf if bridge.years_to_next_limit is None else bridge.years_to_next_limit
        more = bridge.growth_percent_per_year, bridge.max_width_mm, bridge.length_px
        return bridge.priority_class, years, *(-(value or 0) for value in more), bridge.bridge_id

    in_order = sorted(bridges, key=order)
    return [replace(row, priority_rank=rank) for rank, row in enumerate(in_order, 1)]


def urgency(crack: TrendRow) -> tuple[float | str, ...]:
    """Returns a key that sorts a bridge's cracks by the same rules, the worst first."""
    met = next((number for number, (_, rule) in enumerate(RULES) if rule(crack)), len(RULES))
    years = math.inf if crack.years_to_next_limit is None else crack.years_to_next_limit
    sizes = -(crack.max_width_mm or 0), -crack.length_px
    return crack.trend is Trend.NOT_FOUND, met, years, *sizes, crack.track_id


def _classify(bridge: BridgeRow, cracks: Sequence[TrendRow]) -> tuple[int, list[str]]:
    """Returns a bridge's priority class, and the reasons for it in words."""
    gaps = _coverage_gaps(bridge)
    for number, (words, rule) in enumerate(RULES, 1):
        if meeting := [crack for crack in cracks if rule(crack)]:
            return number, [_describe(words, meeting), *gaps]
        if bridge.fusion_set_state and _FUSION_CLASSES.get(bridge.fusion_set_state) == number:
            return number, [f"a clip is {words} by the fusion model", *gaps]
    if cracks or bridge.fusion_set_state is State.MICRO:
        words = _describe("micro", cracks) if cracks else "a clip is micro by the fusion model"
        return NOT_SHOWN_SOUND if gaps else MICRO, [words, *gaps]
    if gaps:
        return NOT_SHOWN_SOUND, ["not shown to be sound", *gaps]
    return SOUND, ["no crack found"]


def _is_unreadable(bridge: BridgeRow) -> bool:
    return (bridge.scored_share or 0) < MOSTLY


def _is_coarse(bridge: BridgeRow) -> bool:
    return (bridge.coarse_share or 0) > MOSTLY


def _coverage_gaps(bridge: BridgeRow) -> list[str]:
    """Returns, in words, why the latest inspection may have missed a crack."""
    gaps = []
    if _is_unreadable(bridge):
        gaps.append(f"only {bridge.scored_share or 0:.0%} of the latest files could be scored")
    if _is_coarse(bridge):
        gaps.append(
            "most of the latest photos are too coarse, blurred or badly lit to show a medium crack"
        )
    elif bridge.fine_share is not None and bridge.fine_share < MOSTLY:
        gaps.append("most of the latest photos have no scale or no width limits")
    return gaps


def _describe(words: str, cracks: Sequence[TrendRow]) -> str:
    """Returns a phrase that counts the cracks that meet a rule, and describes the worst."""

    def concern(crack: TrendRow) -> tuple[float, ...]:
        years = (crack.years_to_next_limit or 0) if _is_soon(crack) else SOON_YEARS + 1
        return -years, _grows(crack), crack.max_width_mm or 0, crack.length_px

    first = max(cracks, key=concern)
    facts = [f"{first.max_width_mm:.2f} mm wide"] if first.max_width_mm else []
    facts += [f"on {first.element}"] if first.element else []
    facts += [f"growing {_percent(first):.0f}% a year"] if _grows(first) else []
    if first.years_to_next_limit is not None:
        facts.append(f"{first.years_to_next_limit:.1f} years from {first.next_limit_mm:g} mm")
    if first.trend in (Trend.NEW, Trend.NOT_COVERED):
        facts.append("new" if first.trend is Trend.NEW else f"last seen on {first.date}")
    count = "1 crack is" if len(cracks) == 1 else f"{len(cracks)} cracks are"
    label = "" if len(cracks) == 1 else "worst: "
    return f"{count} {words} ({label}{', '.join(facts)})" if facts else f"{count} {words}"


def _percent(crack: TrendRow) -> float:
    """Returns the faster of a crack's widening and lengthening, in percent a year."""
    wider = crack.widening and crack.width_rate_percent_per_year
    longer = crack.lengthening and crack.length_rate_percent_per_year
    return max(wider or 0, longer or 0)
