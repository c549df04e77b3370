"""The pure function from one bridge's stored state, results and corrections to its rows."""

import datetime
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import NamedTuple

from crackfleet.archive.layout import Layout
from crackfleet.assessment import corrections as corrected
from crackfleet.assessment.bridge_state import BridgeState
from crackfleet.assessment.observations import Scored, observations, scored_rows
from crackfleet.assessment.totals import bridge_row, inspection_row
from crackfleet.assessment.trends import best_sighting, chart_scale, reading_row, trend_row
from crackfleet.assessment.yearly_views import YearlyView, yearly_views
from crackfleet.geometry import packed
from crackfleet.matching.outlines import Outline, outlines
from crackfleet.matching.photo_graph import Photo, Survey
from crackfleet.matching.scales import pass_scales
from crackfleet.matching.tracks import Seen, Track, find_tracks, name_tracks
from crackfleet.matching.viewpoints import places
from crackfleet.records import Correction, Look, Mark, Match, Place, Result, photo_key
from crackfleet.settings import Settings
from crackfleet.tables.history_schema import BridgeRow, CorrectionRow, ReadingRow, TrendRow
from crackfleet.tables.schema import CrackRow, InspectionRow, ObservationRow, Review
from crackfleet.tables.store import ResultKey


class Stored(NamedTuple):
    state: BridgeState
    results: Mapping[ResultKey, Result]
    looks: Callable[[set[str]], Mapping[str, Look]]  # those in these files, by key
    matches: Sequence[Match]  # only to save time
    corrections: Sequence[Correction] = ()


@dataclass
class Folded:
    observations: list[ObservationRow] = field(default_factory=list)
    cracks: list[CrackRow] = field(default_factory=list)
    inspections: list[InspectionRow] = field(default_factory=list)
    readings: list[ReadingRow] = field(default_factory=list)
    trends: list[TrendRow] = field(default_factory=list)  # without life and the fusion state
    corrections: list[CorrectionRow] = field(default_factory=list)
    bridge: BridgeRow | None = None  # without what follows from `trends`
    sequences: dict[str, list[YearlyView]] = field(default_factory=dict)  # by track
    places: list[Place] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    matches: list[Match] = field(default_factory=list)


def fold(bridge_id: str, stored: Stored, settings: Settings, layout: Layout) -> Folded:
    listed = observations(bridge_id, stored.state, stored.results, settings.inspection_days, layout)
    corrections = corrected.by_content(stored.corrections)
    scored = [corrected.with_anchors(it, corrections) for it in listed if isinstance(it, Scored)]
    photos = _photos(scored, stored.looks({item.result.kept_in for item in scored}))
    survey, by_path = _survey(scored, photos, stored.matches, settings)
    rows = [by_path[it.row.path][0] if isinstance(it, Scored) else it for it in listed]
    dates = sorted({datetime.date.fromisoformat(r.inspection_id) for r in rows if r.inspection_id})
    follower = _Follower(photos, by_path, survey, dates, corrections, settings)
    folded, tracks = follower.folded, find_tracks(survey)
    folded.marks = name_tracks(bridge_id, tracks, stored.state.marks)
    for track in tracks:
        follower.add(track)
    newest = {crack.crack_id: crack for _, crack in follower.rows.values()}
    for row in rows:
        cracks = [newest[crack.crack_id] for crack in by_path.get(row.path, (row, []))[1]]
        folded.observations.append(corrected.corrected_observation(row, cracks))
        folded.cracks += cracks
    folded.inspections = [
        inspection_row(list(group), settings.limits)
        for inspection_id, group in groupby(folded.observations, lambda row: row.inspection_id)
        if inspection_id
    ]
    folded.corrections = [
        CorrectionRow.of(bridge_id, correction, follower.in_force.get(id(correction)))
        for correction in stored.corrections
    ]
    if bridge_id and listed:
        facts = stored.state.facts_of_bridge(rows[-1].path, layout)
        parts = folded.observations, folded.inspections, folded.readings
        folded.bridge = bridge_row(bridge_id, facts, *parts, settings.limits)
    return folded


def _photos(scored: Sequence[Scored], looks: Mapping[str, Look]) -> dict[Photo, Scored]:
    photos = {}
    for item in scored:
        result, model = item.result, item.result.model_version.partition("+")[0]
        assert item.row.inspection_id
        inspection = datetime.date.fromisoformat(item.row.inspection_id)
        frames = dict.fromkeys(crack.frame for crack in result.cracks) if result.clip else [None]
        for frame in frames:
            key, cracks = photo_key(result, frame), [c for c in result.cracks if c.frame == frame]
            facts = inspection, model, not result.clip, result.quality.finest_px, result.doubts
            photos[Photo(key, looks[key], cracks, *facts)] = item
    return photos


def _survey(
    scored: Sequence[Scored],
    photos: Mapping[Photo, Scored],
    matches: Sequence[Match],
    settings: Settings,
) -> tuple[Survey, dict[str, tuple[ObservationRow, list[CrackRow]]]]:
    """Which photos match, and by path the rows of each, with the scales that pass between them."""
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

    survey = Survey(list(photos), matches, wanted)
    passed = {photos[photo].row.path: found for photo, found in pass_scales(survey, given).items()}
    return survey, {
        it.row.path: scored_rows(it, passed.get(it.row.path), settings) for it in scored
    }


class _Follower:
    """Adds each track's rows to `folded`, and its id and corrections to its sightings in `rows`."""

    def __init__(
        self,
        photos: Mapping[Photo, Scored],
        by_path: Mapping[str, tuple[ObservationRow, list[CrackRow]]],
        survey: Survey,
        dates: Sequence[datetime.date],
        corrections: Mapping[str, list[Correction]],
        settings: Settings,
    ) -> None:
        self._photos, self._survey, self._dates = photos, survey, dates
        self._corrections, self._settings = corrections, settings
        self._kept_in = {photo.key: item.result.kept_in for photo, item in photos.items()}
        self.folded = Folded(matches=survey.matches)
        self.in_force: dict[int, str] = {}  # a track for the identity of each such correction
        self.rows: dict[Seen, tuple[ObservationRow, CrackRow]] = {}
        for photo, item in photos.items():
            observation, cracks = by_path[item.row.path]
            shown = [c for c in cracks if photo.cracks and c.frame == photo.cracks[0].frame]
            self.rows |= {Seen(photo, n): (observation, crack) for n, crack in enumerate(shown)}

    def add(self, track: Track) -> None:
        seen_as, rows, folded = outlines(track), self.rows, self.folded
        if self._review(track, seen_as) is Review.NOT_A_CRACK:
            return
        best = [best_sighting(outline, rows) for outline in seen_as]
        readings = [reading_row(track.id, outline, rows) for outline in seen_as]
        folded.readings += readings
        scale = chart_scale(seen_as, rows) if len(seen_as) > 1 else None  # only changes need it
        trend = trend_row(seen_as, readings, scale, rows, self._survey, self._dates, self._settings)
        folded.trends.append(trend)
        for photo, seen, homography in places(seen_as, best, self._survey):
            row, crack_id = self._photos[photo].row, seen and rows[seen][1].crack_id
            where = row.path, photo.key, self._kept_in[photo.key]
            folded.places.append(Place(track.id, crack_id, *where, packed(homography)))
        restored = any(seen.crack.restored for seen in track.to_chart)  # it may have no crop
        if scale and not restored:
            views = yearly_views(seen_as, best[-1], scale.mm_per_px, self._kept_in)
            folded.sequences |= {track.id: views} if views else {}

    def _review(self, track: Track, seen_as: Sequence[Outline]) -> Review | None:
        hits = corrected.hits_on(seen_as, self._corrections)
        review, limits = corrected.review_of(hits, seen_as), self._settings.limits
        self.in_force |= {id(hit.correction): track.id for hit in hits}
        for outline in seen_as:
            for seen in outline.to_chart:
                observation, crack = self.rows[seen]
                if review:
                    crack = corrected.corrected_crack(crack, seen, outline, hits, review, limits)
                self.rows[seen] = observation, replace(crack, track_id=track.id)
        return review
