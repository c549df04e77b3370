"""Converts a crack's sizes from pixels to millimetres, and gives it a state."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol

from crackfleet.records import Crack, Scale, Sizes
from crackfleet.states import State, WidthLimits, crack_state, worst

# In a photo coarser than this, a gap, a cable or a shadow looks like a crack of the same width.
OVERVIEW_MM_PER_PX = 10


class Measured(Protocol):
    """A rating, or a row that holds one."""

    @property
    def max_width_mm(self) -> float | None: ...
    @property
    def width_error_mm(self) -> float | None: ...
    @property
    def state(self) -> State: ...


class Rating(NamedTuple):
    """A crack's sizes in millimetres and its state. The fields are columns of `cracks`."""

    mm_per_px: float | None
    scale_error: float | None
    length_mm: float | None
    width_mm: float | None
    max_width_mm: float | None
    width_error_mm: float | None
    state: State
    state_low: State
    state_high: State

    @property
    def sizes(self) -> Sizes | None:
        known: Any = self.length_mm, self.width_mm, self.max_width_mm, *self[:2]
        return None if None in known else Sizes(*known)

    def dismissed(self) -> Rating:
        """Returns the rating of the same line if it is no crack."""
        return self._replace(state=State.NONE, state_low=State.NONE, state_high=State.NONE)


def rate(crack: Crack, scale: Scale | None, limits: WidthLimits | None) -> Rating:
    """Returns a crack's rating. A scale of the crack's own comes before `scale`."""
    sizes = crack.sizes
    if scale and not sizes:
        sizes = crack.sizes_at(scale.mm_per_px, scale.mm_per_px, scale.error)
    if not sizes:
        state = crack_state(None, limits)
        return Rating(None, None, None, None, None, None, state, state, state)
    error_mm = math.hypot(crack.width_error_px * sizes.mm_per_px, sizes.error * sizes.max_width_mm)
    if sizes.mm_per_px > OVERVIEW_MM_PER_PX:
        error_mm = max(error_mm, sizes.max_width_mm)
    sized = sizes.mm_per_px, sizes.error, sizes.length_mm, sizes.width_mm, sizes.max_width_mm
    state, low, high = states_of(sizes.max_width_mm, error_mm, limits)
    if crack.doubtful_width_px:
        high = worst([high, crack_state(crack.doubtful_width_px * sizes.mm_per_px, limits)])
    return Rating(*sized, error_mm, state, low, high)


def states_of(
    width_mm: float, error_mm: float, limits: WidthLimits | None
) -> tuple[State, State, State]:
    """Returns the state of a width, then of the width less its error, and then plus its error.

    A width that its own error swamps is `unrated`, unless it is `micro` even at the most.
    """
    state, low, high = (crack_state(width_mm + sign * error_mm, limits) for sign in (0, -1, 1))
    is_unknown = is_swamped(width_mm, error_mm) and high is not State.MICRO
    return State.UNRATED if is_unknown else state, low, high


def is_swamped(width_mm: float, error_mm: float) -> bool:
    return error_mm >= width_mm


def widest_mm(cracks: Iterable[Measured]) -> float | None:
    """Returns the greatest width that can be relied on, or None if there is none."""
    sizes = ((c.max_width_mm or 0, c.width_error_mm or 0, c.state) for c in cracks)
    known = (mm for mm, error, state in sizes if state.severity or not is_swamped(mm, error))
    return max(known, default=None)
