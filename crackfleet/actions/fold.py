"""The pure function from one bridge's stored state and results to its rows."""

import datetime
import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby

from crackfleet.actions.bridge_state import BridgeState
from crackfleet.actions.opinions import with_opinion
from crackfleet.actions.rating import FINEST_PX, rate
from crackfleet.actions.settings import Settings
from crackfleet.archive.facts import Facts
from crackfleet.archive.layout import VIDEOS, date_of, inspection_dates, suffix_of
from crackfleet.archive.scale import Scale, find_scale
from crackfleet.errors import BadFileError
from crackfleet.records import Kind, Result, Status
from crackfleet.states import Limits, Material, State, worst
from crackfleet.tables.schema import CrackRow, InspectionRow, ObservationRow
from crackfleet.tables.store import Attempt, History, ResultKey


@dataclass
class BridgeRows:
    observations: list[ObservationRow] = field(default_factory=list)
    cracks: list[CrackRow] = field(default_factory=list)
    inspections: list[InspectionRow] = field(default_factory=list)


def fold(
    bridge_id: str, state: BridgeState, results: Mapping[ResultKey, Result], settings: Settings
) -> BridgeRows:
    dates = {path: _date(history.latest) for path, history in state.files.items()}
    firsts = inspection_dates(filter(None, dates.values()), settings.inspection_days)
    rows, originals = BridgeRows(), dict[str | None, str]()
    for path in sorted(dates, key=lambda path: (dates[path] or datetime.date.max, path)):
        history, facts, date = state.files[path], state.facts_for(path), dates[path]
        row = _bare_row(bridge_id, history, facts, date, firsts[date] if date else None)
        if history.good:
            original = originals.setdefault(history.good.content_hash, path)
            if original == path:
                row = _scored_row(row, results[history.good.key], facts, settings, rows)
            elif row.status is Status.SCORED:
                row = replace(row, status=Status.SKIPPED, reason=f"a copy of {original}")
        rows.observations.append(row)
    rows.inspections = [
        _inspection_row(list(group), settings.limits)
        for inspection_id, group in groupby(rows.observations, lambda row: row.inspection_id)
        if inspection_id
    ]
    return rows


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
        material=facts.material if stated else Material.REINFORCED,
        material_source=facts.material_source if stated else "default",
        temperature_c=facts.temperature_c,
        content_hash=history.latest.content_hash,
    )


def _scored_row(
    row: ObservationRow, result: Result, facts: Facts, settings: Settings, rows: BridgeRows
) -> ObservationRow:
    """Also adds the observation's cracks to `rows`."""
    scale = find_scale(facts, result.tags, result.width_px, result.height_px)
    cracks = _crack_rows(row, result, scale, settings.limits)
    clip = result.clip
    if clip and clip.depth_mm_per_px:  # too coarse for a crack that has no depth around it
        scale = Scale(clip.depth_mm_per_px, "depth")
    rows.cracks += cracks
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
        finest_mm=FINEST_PX * scale.mm_per_px if scale else None,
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
        return row
    # The owner's scale may have been edited after the video was deleted.
    stale = clip.opinion.to_scale and result.given_mm_per_px not in (None, facts.mm_per_px)
    return row if stale else with_opinion(row, cracks, clip.opinion, settings)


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
            model_version=result.model_version,
        )
        for number, (crack, rating) in enumerate(zip(result.cracks, ratings, strict=True), 1)
    ]


def _inspection_row(rows: list[ObservationRow], limits: Limits) -> InspectionRow:
    dates = [row.date for row in rows if row.date]
    states = [row.state for row in rows if row.state]
    counts = Counter([*(row.status for row in rows), *states])
    state = worst(states) if states else None
    fine = sum(
        row.finest_mm <= band.medium_from_mm
        for row in rows
        if row.finest_mm and (band := limits.of(row.material))
    )
    return InspectionRow(
        bridge_id=rows[0].bridge_id,
        inspection_id=rows[0].inspection_id,
        date=min(dates),
        last_date=max(dates),
        observations=len(rows),
        **{name.value: counts[name] for name in (*Status, *State)},
        needs_review=sum(bool(row.needs_review) for row in rows),
        cracks=sum(row.cracks or 0 for row in rows),
        max_width_mm=_widest(rows),
        state=state,
        severity=state.severity if state else None,
        fine_share=fine / len(states) if states else None,
    )


def _widest(rows: Iterable[CrackRow | ObservationRow]) -> float | None:
    return max((row.max_width_mm for row in rows if row.max_width_mm is not None), default=None)
