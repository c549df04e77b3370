"""The pure function from one bridge's stored state and results to its rows."""

import datetime
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, NamedTuple, TypeVar

from crackfleet.actions.bridge_state import BridgeState
from crackfleet.actions.follow import best_sighting, chart_scale, reading_row, trend_row
from crackfleet.actions.rows import Scored, bridge_row, inspection_row, observations, scored_rows
from crackfleet.actions.sequences import YearlyView, yearly_views
from crackfleet.actions.settings import Settings
from crackfleet.history.outlines import outlines
from crackfleet.history.scales import pass_scales
from crackfleet.history.survey import Photo, Survey
from crackfleet.history.tracks import Seen, find_tracks, name_tracks
from crackfleet.records import Look, Mark, Match, Result, photo_key
from crackfleet.tables.history_schema import BridgeRow, ReadingRow, TrendRow
from crackfleet.tables.schema import CrackRow, InspectionRow, ObservationRow
from crackfleet.tables.store import ResultKey

DECIMALS = 8
Row = TypeVar("Row", bound=ReadingRow)


class Stored(NamedTuple):
    state: BridgeState
    results: Mapping[ResultKey, Result]
    looks: Callable[[set[str]], Mapping[str, Look]]  # those in these files, by key
    matches: Sequence[Match]  # only to save time


@dataclass
class Folded:
    observations: list[ObservationRow] = field(default_factory=list)
    cracks: list[CrackRow] = field(default_factory=list)
    inspections: list[InspectionRow] = field(default_factory=list)
    readings: list[ReadingRow] = field(default_factory=list)
    trends: list[TrendRow] = field(default_factory=list)  # without life and the fusion state
    bridge: BridgeRow | None = None  # without what follows from `trends`
    sequences: dict[str, list[YearlyView]] = field(default_factory=dict)  # by track
    marks: list[Mark] = field(default_factory=list)
    matches: list[Match] = field(default_factory=list)


def fold(bridge_id: str, stored: Stored, settings: Settings) -> Folded:
    listed = observations(bridge_id, stored.state, stored.results, settings.inspection_days)
    scored = [item for item in listed if isinstance(item, Scored)]
    photos = _photos(scored, stored.looks({item.result.kept_in for item in scored}))
    given = {
        photo: item.scale
        for photo, item in photos.items()
        if photo.complete and "scale" not in item.facts.unknown
    }
    can_pass = any(given.values())

    def wanted(first: Photo, second: Photo) -> bool:
        return bool(first.cracks or second.cracks) or (
            can_pass and not (given.get(first) and given.get(second))
        )

    survey = Survey(list(photos), stored.matches, wanted)
    passed = {photos[photo].row.path: found for photo, found in pass_scales(survey, given).items()}
    folded = Folded(matches=survey.matches)
    by_path = {
        item.row.path: scored_rows(item, passed.get(item.row.path), settings) for item in scored
    }
    folded.observations = [
        by_path[item.row.path][0] if isinstance(item, Scored) else item for item in listed
    ]
    folded.inspections = [
        inspection_row(list(group), settings.limits)
        for inspection_id, group in groupby(folded.observations, lambda row: row.inspection_id)
        if inspection_id
    ]
    rows: dict[Seen, tuple[ObservationRow, CrackRow]] = {}
    for photo, item in photos.items():
        observation, cracks = by_path[item.row.path]
        shown = (
            [crack for crack in cracks if crack.frame == photo.cracks[0].frame] if cracks else []
        )
        rows |= {Seen(photo, number): (observation, crack) for number, crack in enumerate(shown)}
    track_ids = _follow(bridge_id, folded, survey, rows, photos, stored.state.marks, settings)
    folded.cracks = [
        replace(crack, track_id=track_ids[crack.crack_id])
        for _, cracks in by_path.values()
        for crack in cracks
    ]
    if bridge_id and listed:
        folded.bridge = bridge_row(
            bridge_id, stored.state, folded.observations, folded.inspections, settings.limits
        )
    return folded


def _photos(scored: Sequence[Scored], looks: Mapping[str, Look]) -> dict[Photo, Scored]:
    photos = {}
    for item in scored:
        result, model = item.result, item.result.model_version.partition("+")[0]
        assert item.row.inspection_id
        inspection = datetime.date.fromisoformat(item.row.inspection_id)
        for frame in (
            dict.fromkeys(crack.frame for crack in result.cracks) if result.clip else [None]
        ):
            key, cracks = photo_key(result, frame), [c for c in result.cracks if c.frame == frame]
            facts = inspection, model, not result.clip, result.quality.finest_px
            photos[Photo(key, looks[key], cracks, *facts)] = item
    return photos


def _follow(
    bridge_id: str,
    folded: Folded,
    survey: Survey,
    rows: Mapping[Seen, tuple[ObservationRow, CrackRow]],
    photos: Mapping[Photo, Scored],
    marks: Sequence[Mark],
    settings: Settings,
) -> dict[str, str]:
    """Adds the tracks to `folded`, and returns each crack's track id."""
    tracks, dates = find_tracks(survey), [row.date for row in folded.inspections]
    folded.marks = name_tracks(bridge_id, tracks, marks)
    kept_in = {photo.key: item.result.kept_in for photo, item in photos.items()}
    for track in tracks:
        seen_as = outlines(track)
        readings = [_rounded(reading_row(track.id, outline, rows)) for outline in seen_as]
        folded.readings += readings
        scale = chart_scale(seen_as, rows) if len(seen_as) > 1 else None  # only changes need it
        trend = trend_row(seen_as, readings, scale, rows, survey, dates, settings)
        folded.trends.append(_rounded(trend))
        if scale:
            best = best_sighting(seen_as[-1], rows)
            if views := yearly_views(seen_as, best, scale.mm_per_px, kept_in):
                folded.sequences[track.id] = views
    return {rows[seen][1].crack_id: track.id for track in tracks for seen in track.to_chart}


def _rounded(row: Row) -> Row:
    """The last bits of a matrix product depend on the processor that a worker happens to have."""
    cells = vars(row).items()
    own: dict[str, Any] = {k: round(v, DECIMALS) for k, v in cells if isinstance(v, float)}
    return replace(row, **own)
