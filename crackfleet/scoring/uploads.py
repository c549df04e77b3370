"""Finds which of a bridge's inspections may still be uploading."""

import time
from collections.abc import Callable, Sequence

from crackfleet.archive.layout import Layout, inspection_dates
from crackfleet.archive.listing import is_image
from crackfleet.storage import Entry

CLOCK_SKEW_S = 600  # a time further ahead than this came from a camera's wrong clock


def unsettled(
    entries: Sequence[Entry], layout: Layout, settled_by_s: float | None, inspection_days: int
) -> Callable[[str], bool]:
    """Returns a test of whether a path lies in an inspection changed since `settled_by_s`.

    Files that have no dated folder count as one inspection.
    """
    if settled_by_s is None:
        return lambda path: False
    latest_s = time.time() + CLOCK_SKEW_S
    recent = [entry for entry in entries if settled_by_s < entry.modified_s < latest_s]
    fresh = {layout.day_of(e.path) for e in recent if is_image(e) or layout.day_of(e.path)}
    dated = filter(None, (layout.day_of(entry.path) for entry in entries))
    firsts = inspection_dates(dated, inspection_days)
    inspections = {firsts[day] for day in fresh if day}
    days = fresh | {day for day, first in firsts.items() if first in inspections}
    return lambda path: layout.day_of(path) in days
