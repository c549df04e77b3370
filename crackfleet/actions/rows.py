"""A bridge's rows of `observations`, `cracks` and `inspections`, from its stored results."""

import datetime
import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from crackfleet.actions.bridge_state import BridgeState
from crackfleet.actions.opinions import with_opinion
from crackfleet.actions.rating import rate
from crackfleet.actions.settings import Settings
from crackfleet.archive.facts import Facts
from crackfleet.archive.layout import VIDEOS, date_of, inspection_dates, suffix_of
from crackfleet.archive.scale import find_scale
from crackfleet.errors import BadFileError
from crackfleet.frames import DEPTH_ERROR
from crackfleet.history.scales import Passed
from crackfleet.records import Flaw, Kind, Result, Scale, Status
from crackfleet.states import Limits, State, worst
from crackfleet.tables.history_schema import BridgeRow
from crackfleet.tables.schema import CrackRow, InspectionRow, ObservationRow
from crackfleet.tables.store import Attempt, History, ResultKey


class Scored(NamedTuple):
    """An observation whose row still lacks what its result says."""

    row: ObservationRow
    result: Result
    facts: Facts

    @property
    def scale(self) -> Scale | None:
        return find_scale(self.facts, self.result.tags, self.result.width_px, self.result.height_px)


def observations(
    bridge_id: str, state: BridgeState, results: Mapping[ResultKey, Result], inspection_days: int
) -> list[ObservationRow | Scored]:
    """By date and path."""
    dates = {path: _date(history.latest) for path, history in state.files.items()}
    firsts = inspection_dates(filter(None, dates.values()), inspection_days)
    listed: list[ObservationRow | Scored] = []
    originals: dict[str | None, str] = {}
    for path in sorted(dates, key=lambda path: (dates[path] or datetime.date.max, path)):
        history, facts, date = state.files[path], state.facts_for(path), dates[path]
        row = _bare_row(bridge_id, history, facts, date, firsts[date] if date else None)
        original = originals.setdefault(history.good.content_hash, path) if history.good else None
        if history.good and original == path:
            listed.append(Scored(row, results[history.good.key], facts))
        elif row.status is Status.SCORED:
            listed.append(replace(row, status=Status.SKIPPED, reason=f"a copy of {original}"))
        else:
            listed.append(row)
    return listed


def _date(attempt: Attempt) -> datetime.date | None:
    try:
        is_video = suffix_of(attempt.path) in VIDEOS
        return date_of(attempt.path, is_folder=attempt.kind is Kind.CLIP and not is_video)
    except BadFileError:
        return None


def _bare_row(
    bridge_id: str,
    history: History,
    facts: Facts,
    date: datetime.date | None,
    first_date: datetime.date | None,
) -> ObservationRow:
    stated = facts.material is not None or "material" in facts.unknown
    return ObservationRow(
        bridge_id=bridge_id or None,
        inspection_id=first_date.isoformat() if first_date else None,
        date=date,
        path=history.latest.path,
        kind=history.latest.kind,
        element=facts.element,
        status=history.latest.status,
        reason=history.latest.reason,
        material=facts.material_or_default,
        material_source=facts.material_source if stated else "default",
        temperature_c=facts.temperature_c,
        content_hash=history.latest.content_hash,
    )


def scored_rows(
    scored: Scored, passed: Passed | None, settings: Settings
) -> tuple[ObservationRow, list[CrackRow]]:
    (row, result, facts), scale = scored, scored.scale
    if passed:
        scale = passed.scale((result.height_px, result.width_px))
        result = replace(result, cracks=tuple(map(passed.sized, result.cracks)))
    cracks = _crack_rows(row, result, scale, settings.limits)
    clip = result.clip
    if clip and clip.depth_mm_per_px:  # too coarse for a crack that has no depth around it
        scale = Scale(clip.depth_mm_per_px, "depth", DEPTH_ERROR)
    state = worst(crack.state for crack in cracks)
    faults = [*facts.problems, *([clip.fault] if clip and clip.fault else [])]
    if row.status is not Status.SCORED:
        faults.insert(0, f"scored from an earlier version, since now {row.reason}")
    row = replace(
        row,
        status=Status.SCORED,
        reason="; ".join(faults) or None,
        state=state,
        severity=state.severity,
        state_source="width",
        cracks=len(cracks),
        max_width_mm=_widest(cracks),
        mm_per_px=scale.mm_per_px if scale else None,
        scale_source=scale.source if scale else None,
        quality=result.quality.flaw,
        finest_mm=result.quality.finest_px * scale.mm_per_px if scale else None,
        latitude=result.tags.latitude,
        longitude=result.tags.longitude,
        taken_at=result.tags.taken_at,
        camera=result.tags.camera,
        image_width_px=result.width_px,
        image_height_px=result.height_px,
        content_hash=result.content_hash,
        model_version=result.model_version,
        frames=clip.frames if clip else None,
        needs_review=False,
    )
    if not (clip and clip.opinion):
        return row, cracks
    # The owner's scale may have been edited after the video was deleted.
    stale = clip.opinion.to_scale and result.given_mm_per_px not in (None, facts.mm_per_px)
    return (row if stale else with_opinion(row, cracks, clip.opinion, settings)), cracks


def _crack_rows(
    row: ObservationRow, result: Result, scale: Scale | None, limits: Limits
) -> list[CrackRow]:
    identity = f"{row.bridge_id}/{result.content_hash}/{result.model_version}"
    prefix = hashlib.sha256(identity.encode()).hexdigest()[:16]
    ratings = [rate(crack, scale, limits.of(row.material)) for crack in result.cracks]
    return [
        CrackRow(
            bridge_id=row.bridge_id,
            inspection_id=row.inspection_id,
            date=row.date,
            path=row.path,
            crack_id=f"{prefix}-{number}",
            element=row.element,
            material=row.material,
            frame=crack.frame,
            centreline=crack.centreline,
            length_px=crack.length_px,
            width_px=crack.width_px,
            max_width_px=crack.max_width_px,
            **rating._asdict(),
            severity=rating.state.severity,
            severity_low=rating.state_low.severity,
            severity_high=rating.state_high.severity,
            confidence=crack.confidence,
            texture_probability=crack.texture_probability,
            model_version=result.model_version,
        )
        for number, (crack, rating) in enumerate(zip(result.cracks, ratings, strict=True), 1)
    ]


def inspection_row(rows: list[ObservationRow], limits: Limits) -> InspectionRow:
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
        max_width_mm=_widest(rows),
        state=state,
        severity=state.severity if state else None,
        fine_share=sum(_fineness(rows, limits)) / len(states) if states else None,
    )


def bridge_row(
    bridge_id: str,
    state: BridgeState,
    rows: Sequence[ObservationRow],
    inspections: Sequence[InspectionRow],
    limits: Limits,
) -> BridgeRow:
    """What the inventory and the latest inspection say. `priority.summarise` adds the cracks."""
    facts, latest = state.facts_for(bridge_id), inspections[-1] if inspections else None
    recent = [row for row in rows if row.inspection_id in (None, latest and latest.inspection_id)]
    tried = [row for row in recent if row.status is not Status.SKIPPED]
    scored = [row for row in tried if row.status is Status.SCORED]
    by_fusion = [row.state for row in scored if row.state and row.state_source == "fusion"]
    return BridgeRow(
        bridge_id=bridge_id,
        name=facts.name,
        material=facts.material_or_default,
        inspections=len(inspections),
        latest_inspection_id=latest.inspection_id if latest else None,
        latest_date=latest.date if latest else None,
        scored_share=len(scored) / len(tried) if tried else None,
        fine_share=latest.fine_share if latest else None,
        coarse_share=_fineness(scored, limits).count(False) / len(scored) if scored else None,
        fusion_set_state=worst(by_fusion) if by_fusion else None,
    )


def _fineness(rows: Iterable[ObservationRow], limits: Limits) -> list[bool]:
    """Whether each row could show a `medium` crack, where that is known. Without a scale or
    limits, it is known only of a flawed photo."""
    known = []
    for row in rows:
        if row.finest_mm and (band := limits.of(row.material)):
            known.append(row.finest_mm <= band.medium_from_mm)
        elif row.quality not in (None, Flaw.NONE):
            known.append(False)
    return known


def _widest(rows: Iterable[CrackRow | ObservationRow]) -> float | None:
    return max((row.max_width_mm for row in rows if row.max_width_mm is not None), default=None)
