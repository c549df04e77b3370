"""Builds a bridge's rows of the `inspections` table, and its row of `bridges`."""

import statistics
from collections import Counter
from collections.abc import Iterable, Sequence

from crackfleet.archive.stated_facts import Facts
from crackfleet.assessment.observation_rows import widest_mm
from crackfleet.records import Flaw, Status
from crackfleet.states import Limits, State, worst
from crackfleet.tables.history_schema import BridgeRow, ReadingRow
from crackfleet.tables.schema import InspectionRow, ObservationRow


def inspection_row(rows: list[ObservationRow], limits: Limits) -> InspectionRow:
    """Sums up the observations of one inspection."""
    dates = [row.date for row in rows if row.date]
    states = [row.state for row in rows if row.state]
    counts = Counter([*(row.status for row in rows), *states])
    state = worst(states) if states else None
    return InspectionRow(
        bridge_id=rows[0].bridge_id,
        inspection_id=rows[0].inspection_id,
        date=min(dates),
        last_date=max(dates),
        observations=len(rows),
        **{name.value: counts[name] for name in (*Status, *State)},
        flawed=sum(row.quality not in (None, Flaw.NONE) for row in rows),
        needs_review=sum(bool(row.needs_review) for row in rows),
        cracks=sum(row.cracks or 0 for row in rows),
        max_width_mm=widest_mm(row.max_width_mm for row in rows),
        state=state,
        severity=state.severity if state else None,
        fine_share=sum(_fineness(rows, limits)) / len(states) if states else None,
    )


def bridge_row(
    bridge_id: str,
    facts: Facts,
    rows: Sequence[ObservationRow],
    inspections: Sequence[InspectionRow],
    readings: Sequence[ReadingRow],
    limits: Limits,
) -> BridgeRow:
    """Builds a bridge's row from its facts and its latest inspection.

    `priority.summarise` adds the columns that follow from its cracks.
    """
    latest = inspections[-1] if inspections else None
    latitude, longitude = _position(facts, rows)
    recent = [row for row in rows if row.inspection_id in (None, latest and latest.inspection_id)]
    tried = [row for row in recent if row.status is not Status.SKIPPED]
    scored = [row for row in tried if row.status is Status.SCORED]
    by_fusion = [row.state for row in scored if row.state and row.state_source == "fusion"]
    return BridgeRow(
        bridge_id=bridge_id,
        name=facts.name,
        material=facts.material_or_default,
        latitude=latitude,
        longitude=longitude,
        previous_state=_previous_state(inspections, readings),
        inspections=len(inspections),
        latest_inspection_id=latest.inspection_id if latest else None,
        latest_date=latest.date if latest else None,
        scored_share=len(scored) / len(tried) if tried else None,
        fine_share=latest.fine_share if latest else None,
        coarse_share=_fineness(scored, limits).count(False) / len(scored) if scored else None,
        fusion_set_state=worst(by_fusion) if by_fusion else None,
    )


def _fineness(rows: Iterable[ObservationRow], limits: Limits) -> list[bool]:
    """Returns whether each row could show a `medium` crack, leaving out those not known.

    Without a scale or limits, it is known only of a flawed photo.
    """
    known = []
    for row in rows:
        if row.finest_mm and (band := limits.of(row.material)):
            known.append(row.finest_mm <= band.medium_from_mm)
        elif row.quality not in (None, Flaw.NONE):
            known.append(False)
    return known


def _position(facts: Facts, rows: Sequence[ObservationRow]) -> tuple[float | None, float | None]:
    """Returns the stated latitude and longitude, or else the medians of those of the photos."""
    if facts.position:
        return facts.position
    placed = [(r.latitude, r.longitude) for r in rows if r.latitude and r.longitude]
    if not placed:
        return None, None
    latitudes, longitudes = zip(*placed, strict=True)
    return statistics.median_low(latitudes), statistics.median_low(longitudes)


def _previous_state(
    inspections: Sequence[InspectionRow], readings: Sequence[ReadingRow]
) -> State | None:
    """Returns the worst of each track's last reading before the latest inspection.

    A track's readings must come oldest first.
    """
    if not any(row.scored for row in inspections[:-1]):
        return None
    latest = inspections[-1].inspection_id
    return worst({r.track_id: r.state for r in readings if r.inspection_id != latest}.values())
