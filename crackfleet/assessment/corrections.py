"""Applies an engineer's corrections to a bridge's cracks."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from crackfleet.assessment.correction_targets import applies_to, has_changed
from crackfleet.assessment.rated_cracks import RatedCrack, RatedSightings
from crackfleet.assessment.rating import Rating, states_of
from crackfleet.matching.outlines import Outline
from crackfleet.matching.tracks import Sighting
from crackfleet.records import Correction, Result, Verdict
from crackfleet.states import Limits
from crackfleet.tables.schema import Review

GAUGE_ERROR_MM = 0.05  # the finest step of a crack gauge card
LEAST_CHANGE_ERROR = 0.1  # the least error of a gauge reading carried to a later photo, as a share


class Hit(NamedTuple):
    """A correction, with the outline that holds the crack it was made on."""

    correction: Correction
    outline: Outline


def by_content(corrections: Sequence[Correction]) -> dict[str, list[Correction]]:
    """Groups corrections by the content hash of their photo or clip."""
    grouped: dict[str, list[Correction]] = {}
    for correction in corrections:
        grouped.setdefault(correction.content_hash, []).append(correction)
    return grouped


def with_restored_cracks(result: Result, corrections: Mapping[str, list[Correction]]) -> Result:
    """Returns the result with the corrected cracks that its model no longer finds put back.

    Each is as the old model saw it, so that a confirmed crack stays, and a dismissal still reaches
    the later views.
    """
    cracks, own = list(result.cracks), corrections.get(result.content_hash, [])
    for correction in sorted(own, key=lambda one: one.at, reverse=True):
        undone = any(
            other.verdict is Verdict.UNDO
            and other.at >= correction.at
            and applies_to(other, correction.crack)
            for other in own
        )
        has_frame = any(c.frame == correction.crack.frame for c in cracks) or not result.clip
        if has_frame and not undone and not any(applies_to(correction, c) for c in cracks):
            cracks.append(replace(correction.crack, restored=True))
    return replace(result, cracks=tuple(cracks))


def correct_track(
    track_id: str,
    outlines: Sequence[Outline],
    rated: RatedSightings,
    corrections: Mapping[str, list[Correction]],
    limits: Limits,
) -> tuple[Review | None, list[Hit]]:
    """Sets the track id, review status and corrected rating of each of a track's cracks.

    Returns that review status, and the corrections that are in force.
    """
    hits = _hits_on(outlines, corrections)
    review = _review_of(hits, outlines)
    for outline in outlines:
        for sighting in outline.to_reference:
            crack = rated[sighting]
            crack.track_id, crack.review = track_id, review
            crack.rating = _corrected_rating(crack, sighting, outline, hits, limits)
    return review, hits


def _hits_on(outlines: Sequence[Outline], corrections: Mapping[str, list[Correction]]) -> list[Hit]:
    """Returns the corrections of a track that are still in force, oldest first."""
    hits = [
        Hit(correction, outline)
        for outline in outlines
        for seen in outline.to_reference
        for correction in corrections.get(seen.photo.key.content_hash, ())
        if applies_to(correction, seen.crack)
    ]
    hits.sort(key=lambda hit: hit.correction.at)
    undone = [n for n, hit in enumerate(hits) if hit.correction.verdict is Verdict.UNDO]
    return hits[undone[-1] + 1 :] if undone else hits


def _review_of(hits: Sequence[Hit], outlines: Sequence[Outline]) -> Review | None:
    """Returns the review status that its corrections give a track, or None if it has none."""
    if not hits:
        return None
    correction, outline = hits[-1]
    if correction.verdict is not Verdict.NOT_A_CRACK:
        gauged = any(hit.correction.gauge_mm for hit in hits)
        return Review.GAUGED if gauged else Review.CONFIRMED
    later = [other for other in outlines if other.inspection > outline.inspection]
    return Review.REOPENED if has_changed(outline, later) else Review.NOT_A_CRACK


def _corrected_rating(
    rated: RatedCrack, seen: Sighting, outline: Outline, hits: Sequence[Hit], limits: Limits
) -> Rating:
    """Returns a sighting's rating under the corrections of its track.

    A gauge reading holds for its inspection. Later ones scale it by the change in the photos.
    """
    if rated.review is Review.NOT_A_CRACK:
        return rated.rating.dismissed()
    so_far = (hit for hit in hits if hit.outline.inspection <= outline.inspection)
    gauged = [hit for hit in so_far if hit.correction.gauge_mm]
    if rated.review is not Review.GAUGED or not gauged or seen not in outline.pixel_of:
        return rated.rating
    correction, base = sorted(gauged, key=lambda hit: hit.outline.inspection)[-1]
    assert correction.gauge_mm
    own_px = min(outline.max_width_of(seen), max(map(outline.max_width_of, outline.shown)))
    width_mm = correction.gauge_mm * own_px / max(map(base.max_width_of, base.shown))
    share = max(seen.crack.width_error_px / seen.crack.max_width_px, LEAST_CHANGE_ERROR)
    error_mm = math.hypot(GAUGE_ERROR_MM, 0 if base is outline else share * width_mm)
    widths = width_mm * seen.crack.width_px / seen.crack.max_width_px, width_mm, error_mm
    own_limits = limits.of(rated.facts.material_or_default)
    return Rating(*rated.rating[:3], *widths, *states_of(width_mm, error_mm, own_limits))
