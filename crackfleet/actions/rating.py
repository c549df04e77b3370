"""From a crack in pixels to millimetres and a state."""

import math
from typing import NamedTuple

from crackfleet.archive.scale import Scale
from crackfleet.records import Crack
from crackfleet.states import State, WidthLimits, crack_state

FINEST_PX = 1.0  # thinner cracks are often found, but cannot be counted on


class Rating(NamedTuple):
    length_mm: float | None
    width_mm: float | None
    max_width_mm: float | None
    width_error_mm: float | None
    state: State
    state_low: State
    state_high: State


def rate(crack: Crack, scale: Scale | None, limits: WidthLimits | None) -> Rating:
    if scale is None:
        state = crack_state(None, limits)
        return Rating(None, None, None, None, state, state, state)
    widest_mm = crack.max_width_px * scale.mm_per_px
    error_mm = math.hypot(crack.width_error_px * scale.mm_per_px, scale.error * widest_mm)
    return Rating(
        length_mm=crack.length_px * scale.mm_per_px,
        width_mm=crack.width_px * scale.mm_per_px,
        max_width_mm=widest_mm,
        width_error_mm=error_mm,
        state=crack_state(widest_mm, limits),
        state_low=crack_state(widest_mm - error_mm, limits),
        state_high=crack_state(widest_mm + error_mm, limits),
    )
