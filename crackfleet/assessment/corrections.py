"""What an engineer's corrections do to a bridge's rows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from crackfleet.assessment.anchors import has_branched, speaks_of
from crackfleet.assessment.observations import Scored, widest_mm
from crackfleet.matching.outlines import Outline
from crackfleet.matching.tracks import Seen
from crackfleet.records import Correction, Verdict
from crackfleet.states import Limits, State, crack_state, worst
from crackfleet.tables.schema import CrackRow, ObservationRow, Review

GAUGE_ERROR_MM = 0.05  # the finest step of a crack gauge card
LEAST_CHANGE_ERROR = 0.1  # as a share, of a gauge reading carried to a later photo


class Hit(NamedTuple):
    correction: Correction
    outline: Outline


def by_content(corrections: Sequence[Correction]) -> dict[str, list[Correction]]:
    grouped: dict[str, list[Correction]] = {}
    for correction in corrections:
        grouped.setdefault(correction.content_hash, []).append(correction)
    return grouped


def with_anchors(item: Scored, corrections: Mapping[str, list[Correction]]) -> Scored:
    """A corrected crack that a new model no longer finds is put back as the old one saw it, so
    that a confirmed crack stays, and a dismissal still reaches the later views."""
    cracks, own = list(item.result.cracks), corrections.get(item.result.content_hash, [])
    for correction in sorted(own, key=lambda one: one.at, reverse=True):
        undone = any(
            other.verdict is Verdict.UNDO
            and other.at >= correction.at
            and speaks_of(other, correction.crack)
            for other in own
        )
        has_frame = any(c.frame == correction.crack.frame for c in cracks) or not item.result.clip
        if has_frame and not undone and not any(speaks_of(correction, c) for c in cracks):
            cracks.append(replace(correction.crack, restored=True))
    return item._replace(result=replace(item.result, cracks=tuple(cracks))) if own else item


def hits_on(outlines: Sequence[Outline], corrections: Mapping[str, list[Correction]]) -> list[Hit]:
    """Those still in force, oldest first."""
    hits = [
        Hit(correction, outline)
        for outline in outlines
        for seen in outline.to_chart
        for correction in corrections.get(seen.photo.content_hash, ())
        if speaks_of(correction, seen.crack)
    ]
    hits.sort(key=lambda hit: hit.correction.at)
    undone = [n for n, hit in enumerate(hits) if hit.correction.verdict is Verdict.UNDO]
    return hits[undone[-1] + 1 :] if undone else hits


def review_of(hits: Sequence[Hit], outlines: Sequence[Outline]) -> Review | None:
    if not hits:
        return None
    correction, outline = hits[-1]
    if correction.verdict is not Verdict.NOT_A_CRACK:
        gauged = any(hit.correction.gauge_mm for hit in hits)
        return Review.GAUGED if gauged else Review.CONFIRMED
    later = [other for other in outlines if other.inspection > outline.inspection]
    return Review.REOPENED if has_branched(outline, later) else Review.NOT_A_CRACK


def corrected_crack(
    row: CrackRow, seen: Seen, outline: Outline, hits: Sequence[Hit], review: Review, limits: Limits
) -> CrackRow:
    """A gauge reading holds for its inspection. Later ones scale it by the change in the photos."""
    row = replace(row, review=review)
    if review is Review.NOT_A_CRACK:
        return _with_states(row, State.NONE, State.NONE, State.NONE)
    gauged = [
        h for h in hits if h.correction.gauge_mm and h.outline.inspection <= outline.inspection
    ]
    if review is not Review.GAUGED or not gauged or seen not in outline.pixel_of:
        return row
    correction, base = sorted(gauged, key=lambda hit: hit.outline.inspection)[-1]
    assert correction.gauge_mm
    own_px = min(seen.crack.max_width_px * outline.pixel_of[seen][1], _widest_px(outline))
    width_mm, error_mm = correction.gauge_mm * own_px / _widest_px(base), GAUGE_ERROR_MM
    if base is not outline:
        share = max(seen.crack.width_error_px / seen.crack.max_width_px, LEAST_CHANGE_ERROR)
        error_mm = math.hypot(error_mm, share * width_mm)
    states = (
        crack_state(width_mm + sign * error_mm, limits.of(row.material)) for sign in (0, -1, 1)
    )
    median_mm = width_mm * seen.crack.width_px / seen.crack.max_width_px
    row = replace(row, max_width_mm=width_mm, width_mm=median_mm, width_error_mm=error_mm)
    return _with_states(row, *states)


def _widest_px(outline: Outline) -> float:
    """In the chart."""
    return max(seen.crack.max_width_px * outline.pixel_of[seen][1] for seen in outline.shown)


def _with_states(row: CrackRow, state: State, low: State, high: State) -> CrackRow:
    row = replace(row, state=state, state_low=low, state_high=high)
    return replace(
        row, severity=state.severity, severity_low=low.severity, severity_high=high.severity
    )


def corrected_observation(row: ObservationRow, cracks: Sequence[CrackRow]) -> ObservationRow:
    if not any(crack.review for crack in cracks):
        return row
    real = [crack for crack in cracks if crack.review is not Review.NOT_A_CRACK]
    state = worst(crack.state for crack in real)
    return replace(
        row,
        state=state,
        severity=state.severity,
        state_source="review",
        cracks=len(real),
        max_width_mm=widest_mm(real),
        needs_review=any(crack.review is Review.REOPENED for crack in cracks),
    )
