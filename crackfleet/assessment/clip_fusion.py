"""What the fusion model's opinion of a clip does to the clip's row."""

from collections.abc import Sequence
from dataclasses import replace

from crackfleet.records import Opinion
from crackfleet.settings import Settings
from crackfleet.states import State, WidthLimits, crack_state, likeliest, worst
from crackfleet.tables.schema import CrackRow, ObservationRow


def with_opinion(
    row: ObservationRow, cracks: Sequence[CrackRow], opinion: Opinion, settings: Settings
) -> ObservationRow:
    """The model's states stand for the limits of its labels, whatever the clip's material. So the
    widths are judged by those limits for the comparison, and it sets no state under others."""
    none, micro, medium, macro = opinion.probabilities
    state = likeliest(opinion.probabilities)
    limits = WidthLimits(
        medium_from_mm=opinion.medium_from_mm, macro_above_mm=opinion.macro_above_mm
    )
    measured = worst(crack_state(crack.max_width_mm, limits) for crack in cracks)
    agreed = state is not State.NONE if measured is State.UNSCALED else state is measured
    row = replace(
        row,
        fusion_state=state,
        fusion_severity=state.severity,
        fusion_p_none=none,
        fusion_p_micro=micro,
        fusion_p_medium=medium,
        fusion_p_macro=macro,
        needs_review=not agreed,
    )
    if settings.state_from == "fusion" and settings.limits.of(row.material) == limits:
        return replace(row, state=state, severity=state.severity, state_source="fusion")
    return row
