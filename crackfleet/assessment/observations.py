"""A bridge's rows of `observations`, `cracks` and `inspections`, from its stored results."""

import datetime
import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from crackfleet.archive.dates import typed_date
from crackfleet.archive.facts import Facts
from crackfleet.archive.layout import Layout, inspection_dates
from crackfleet.archive.names import VIDEOS, suffix_of
from crackfleet.archive.scale import find_scale
from crackfleet.assessment.bridge_state import BridgeState
from crackfleet.assessment.clip_fusion import with_opinion
from crackfleet.assessment.rating import rate
from crackfleet.errors import BadFileError
from crackfleet.frames import DEPTH_ERROR
from crackfleet.matching.scales import Passed
from crackfleet.records import CameraTags, Kind, Result, Scale, Status
from crackfleet.settings import Settings
from crackfleet.states import Limits, worst
from crackfleet.tables.schema import CrackRow, ObservationRow
from crackfleet.tables.store import History, ResultKey


class Scored(NamedTuple):
    """An observation whose row still lacks what its result says."""

    row: ObservationRow
    result: Result
    facts: Facts

    @property
    def scale(self) -> Scale | None:
        return find_scale(self.facts, self.result.tags, self.result.width_px, self.result.height_px)


def observations(
    bridge_id: str,
    state: BridgeState,
    results: Mapping[ResultKey, Result],
    inspection_days: int,
    layout: Layout,
) -> list[ObservationRow | Scored]:
    """By date and path."""
    facts = {path: state.facts_for(path, layout) for path in state.files}
    dates, undated = dict[str, datetime.date | None](), {}
    for path, history in state.files.items():
        try:
            dates[path] = _date(history, facts[path], results, layout)
        except BadFileError as error:
            dates[path], undated[path] = None, str(error)
    firsts = inspection_dates(filter(None, dates.values()), inspection_days)
    listed: list[ObservationRow | Scored] = []
    originals: dict[str | None, str] = {}
    for path in sorted(dates, key=lambda path: (dates[path] or datetime.date.max, path)):
        history, date = state.files[path], dates[path]
        row = _bare_row(bridge_id, history, facts[path], date, firsts[date] if date else None)
        if path in undated:
            listed.append(replace(row, status=Status.REJECTED, reason=undated[path]))
            continue
        original = originals.setdefault(history.good.content_hash, path) if history.good else None
        if history.good and original == path:
            listed.append(Scored(row, results[history.good.key], facts[path]))
        elif row.status is Status.SCORED:
            listed.append(replace(row, status=Status.SKIPPED, reason=f"a copy of {original}"))
        else:
            listed.append(row)
    return listed


def own_date(facts: Facts, tags: CameraTags, layout: Layout) -> datetime.date:
    """Of a file whose folder has none. The owner's word comes before the camera's clock."""
    if facts.date:
        return typed_date(facts.date, layout.settings.date_order)
    if tags.taken_at:
        return tags.taken_at.date()
    raise BadFileError(
        "neither its folder nor its tags give a date; put `date: 2026-05-04` in an "
        "inspection.yaml beside it"
    )


def _date(
    history: History, facts: Facts, results: Mapping[ResultKey, Result], layout: Layout
) -> datetime.date | None:
    """Raises `BadFileError` for a scored file that has none. One that is gone, and that the
    layout no longer fits, keeps the date that it had."""
    latest, good = history.latest, history.good
    is_folder = latest.kind is Kind.CLIP and suffix_of(latest.path) not in VIDEOS
    try:
        day = layout.date_of(latest.path, is_folder)
    except BadFileError:
        day = good.day if good else None
    return day or (own_date(facts, results[good.key].tags, layout) if good else None)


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
        max_width_mm=widest_mm(cracks),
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


def crack_id(bridge_id: str | None, result: Result, number: int) -> str:
    identity = f"{bridge_id}/{result.content_hash}/{result.model_version}"
    return f"{hashlib.sha256(identity.encode()).hexdigest()[:16]}-{number}"


def _crack_rows(
    row: ObservationRow, result: Result, scale: Scale | None, limits: Limits
) -> list[CrackRow]:
    ratings = [rate(crack, scale, limits.of(row.material)) for crack in result.cracks]
    return [
        CrackRow(
            bridge_id=row.bridge_id,
            inspection_id=row.inspection_id,
            date=row.date,
            path=row.path,
            crack_id=crack_id(row.bridge_id, result, number),
            element=row.element,
            material=row.material,
            frame=crack.frame,
            centreline=crack.centreline,
            length_px=crack.length_px,
            width_px=crack.width_px,
            max_width_px=crack.max_width_px,
            widest_px=crack.widest_px,
            width_error_px=crack.width_error_px,
            **rating._asdict(),
            model_state=rating.state,
            model_max_width_mm=rating.max_width_mm,
            severity=rating.state.severity,
            severity_low=rating.state_low.severity,
            severity_high=rating.state_high.severity,
            confidence=crack.confidence,
            texture_probability=crack.texture_probability,
            model_version=result.model_version,
        )
        for number, (crack, rating) in enumerate(zip(result.cracks, ratings, strict=True), 1)
    ]


def widest_mm(rows: Iterable[CrackRow | ObservationRow]) -> float | None:
    return max((row.max_width_mm for row in rows if row.max_width_mm is not None), default=None)
