"""Assesses one bridge: computes all its rows from its stored results and corrections."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from crackfleet.archive.layout import Layout
from crackfleet.assessment.bridge_rows import bridge_row, inspection_row
from crackfleet.assessment.corrections import by_content, correct_track, with_restored_cracks
from crackfleet.assessment.forecast import with_forecast
from crackfleet.assessment.growth import RatedSightings, measure_growth, reference_scale
from crackfleet.assessment.observation_rows import crack_row, observation_row
from crackfleet.assessment.observations import Observation, list_observations
from crackfleet.assessment.priority import summarise
from crackfleet.assessment.rated_cracks import RatedCrack, rate_cracks
from crackfleet.assessment.stored_state import BridgeState
from crackfleet.assessment.track_rows import best_sighting, reading_row, trend_of, trend_row
from crackfleet.assessment.yearly_views import YearlyView, yearly_views
from crackfleet.geometry import pack_homography
from crackfleet.matching.outlines import Outline, outlines
from crackfleet.matching.photo_graph import Photo, PhotoGraph
from crackfleet.matching.scale_transfer import PassedScale, pass_scales
from crackfleet.matching.tracks import Sighting, find_tracks, name_tracks
from crackfleet.matching.viewpoints import viewpoints
from crackfleet.records import (
    Correction,
    PhotoKey,
    PhotoMatch,
    RatePrior,
    Result,
    SurfaceDescriptor,
    TrackAnchor,
    Viewpoint,
)
from crackfleet.settings import Settings
from crackfleet.states import is_steel_element
from crackfleet.tables.history_schema import BridgeRow, CorrectionRow, ReadingRow, TrendRow
from crackfleet.tables.schema import CrackRow, InspectionRow, ObservationRow, Review
from crackfleet.tables.store import ResultKey

# Takes the yearly views of each track, and returns the fusion model's probabilities for each.
type ClassifyViews = Callable[[dict[str, list[YearlyView]]], dict[str, tuple[float, ...]]]


class StoredBridge(NamedTuple):
    """Everything that the store holds about one bridge."""

    bridge_id: str
    state: BridgeState
    results: Mapping[ResultKey, Result]
    read_descriptors: Callable[[set[str]], Mapping[PhotoKey, SurfaceDescriptor]]  # by file name
    matches: Sequence[PhotoMatch]  # from earlier runs; they only save registering again
    corrections: Sequence[Correction]


@dataclass
class Assessment:
    """A bridge's rows of each table, and what the store keeps for the next assessment."""

    matches: list[PhotoMatch]
    anchors: list[TrackAnchor]
    viewpoints: list[Viewpoint] = field(default_factory=list)
    observations: list[ObservationRow] = field(default_factory=list)
    cracks: list[CrackRow] = field(default_factory=list)
    inspections: list[InspectionRow] = field(default_factory=list)
    readings: list[ReadingRow] = field(default_factory=list)
    trends: list[TrendRow] = field(default_factory=list)
    corrections: list[CorrectionRow] = field(default_factory=list)
    bridge: BridgeRow | None = None  # without its rank, which needs the fleet


def assess_bridge(
    stored: StoredBridge,
    settings: Settings,
    layout: Layout,
    priors: Mapping[str, RatePrior],
    classify: ClassifyViews,
) -> Assessment:
    """Matches the photos, rates and corrects their cracks, and follows each over the years."""
    bridge_id, corrections = stored.bridge_id, by_content(stored.corrections)
    listed = list_observations(stored.state, stored.results, settings.inspection_days, layout)
    for one in listed:
        one.result = one.result and with_restored_cracks(one.result, corrections)
    photos = _photos(listed, stored)
    graph, passed = _match(photos, stored.matches)
    cracks = {
        one: rate_cracks(bridge_id, one, passed.get(one), settings.limits)
        for one in listed
        if one.result
    }
    rated = _by_sighting(photos, cracks)
    tracks = find_tracks(graph)
    found = Assessment(graph.matches, name_tracks(bridge_id, tracks, stored.state.marks))
    by_track, in_force = {track.id: outlines(track) for track in tracks}, dict[Correction, str]()
    for track_id, own in list(by_track.items()):
        review, applied = correct_track(track_id, own, rated, corrections, settings.limits)
        in_force |= dict.fromkeys(applied, track_id)
        if review is Review.NOT_A_CRACK:
            del by_track[track_id]

    dates = sorted({one.inspection for one in listed if one.inspection})
    followed, views = {}, {}
    for track_id, own in by_track.items():
        readings = [reading_row(bridge_id, outline, rated) for outline in own]
        last, scale = readings[-1], reference_scale(own, rated) if len(own) > 1 else None
        steel_mm = last.length_mm if is_steel_element(last.material, last.material_source) else None
        growth = measure_growth(own, rated, scale, steel_mm, settings.trends)
        followed[track_id] = readings, trend_of(own, growth, dates, graph), growth
        found.readings += readings
        found.viewpoints += _viewpoints(track_id, own, rated, photos, graph)
        if scale and (some := yearly_views(own, best_sighting(own[-1], rated), scale.mm_per_px)):
            views[track_id] = some
    fusion = classify(views)
    found.trends = [
        with_forecast(trend_row(*parts, fusion.get(track_id)), priors, settings)
        for track_id, parts in followed.items()
    ]

    for one in listed:
        found.observations.append(observation_row(bridge_id, one, cracks.get(one, ()), settings))
    found.cracks = [crack_row(bridge_id, crack) for some in cracks.values() for crack in some]
    for made in stored.corrections:
        found.corrections.append(CorrectionRow.of(bridge_id, made, in_force.get(made)))
    groups = groupby(found.observations, lambda row: row.inspection_id)
    found.inspections = [inspection_row(list(own), settings.limits) for name, own in groups if name]
    if bridge_id and listed:
        facts = stored.state.facts_of_bridge(listed[-1].path, layout)
        parts = found.observations, found.inspections, found.readings
        row = bridge_row(bridge_id, facts, *parts, settings.limits)
        found.bridge = summarise(row, found.trends)
    return found


def _photos(listed: Sequence[Observation], stored: StoredBridge) -> dict[Photo, Observation]:
    """Returns the photos to match: each still, and each frame that shows a clip's crack."""
    surfaces = stored.read_descriptors({one.result.kept_in for one in listed if one.result})
    photos = {}
    for one in listed:
        if not ((result := one.result) and one.inspection):
            continue
        for frame in dict.fromkeys(c.frame for c in result.cracks) if result.clip else [None]:
            key, cracks = result.photo_key(frame), [c for c in result.cracks if c.frame == frame]
            facts = result.quality.finest_px, result.doubts, result.kept_in
            photos[Photo(key, surfaces[key], cracks, one.inspection, *facts)] = one
    return photos


def _match(
    photos: Mapping[Photo, Observation], matches: Sequence[PhotoMatch]
) -> tuple[PhotoGraph, dict[Observation, PassedScale]]:
    """Finds which photos overlap, and gives each that has no scale that of a matched one."""
    given = {p: o.scale for p, o in photos.items() if p.complete and "scale" not in o.facts.unknown}
    can_pass = any(given.values())

    def wanted(first: Photo, second: Photo) -> bool:
        lacks_scale = not (given.get(first) and given.get(second))
        return bool(first.cracks or second.cracks) or (can_pass and lacks_scale)

    graph = PhotoGraph(list(photos), matches, wanted)
    passed = pass_scales(graph, given)
    for photo, own in passed.items():
        photos[photo].scale = own.scale(photo.surface.shape)
    return graph, {photos[photo]: own for photo, own in passed.items()}


def _by_sighting(
    photos: Mapping[Photo, Observation], cracks: Mapping[Observation, list[RatedCrack]]
) -> RatedSightings:
    """Returns the rated cracks, keyed by the sightings that matching knows them as."""
    return {
        Sighting(photo, number): crack
        for photo, one in photos.items()
        for number, crack in enumerate(c for c in cracks[one] if c.crack.frame == photo.key.frame)
    }


def _viewpoints(
    track_id: str,
    own: Sequence[Outline],
    rated: RatedSightings,
    photos: Mapping[Photo, Observation],
    graph: PhotoGraph,
) -> list[Viewpoint]:
    """Returns, for each inspection, the photo that shows a track's widest spot."""
    found, best = [], [best_sighting(outline, rated) for outline in own]
    for photo, sighting, homography in viewpoints(own, best, graph):
        crack_id = rated[sighting].crack_id if sighting else None
        where = photos[photo].path, str(photo.key), photo.kept_in
        found.append(Viewpoint(track_id, crack_id, *where, pack_homography(homography)))
    return found
