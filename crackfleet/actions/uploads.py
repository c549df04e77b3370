"""Which of a bridge's inspections may still be uploading."""

import time
from collections.abc import Callable, Sequence

from crackfleet.archive.layout import folder_day, inspection_dates
from crackfleet.storage import Entry

CLOCK_SKEW_S = 600  # a time further ahead than this came from a camera's wrong clock


def unsettled(
    entries: Sequence[Entry], settled_by_s: float | None, inspection_days: int
) -> Callable[[str], bool]:
    """Tells whether a path lies in an inspection that has changed since `settled_by_s`."""
    if settled_by_s is None:
        return lambda path: False
    latest_s = time.time() + CLOCK_SKEW_S
    fresh = {folder_day(e.path) for e in entries if settled_by_s < e.modified_s < latest_s}
    firsts = inspection_dates(filter(None, (folder_day(e.path) for e in entries)), inspection_days)
    inspections = {firsts[day] for day in fresh if day}
    days = {day for day, first in firsts.items() if first in inspections}
    return lambda path: folder_day(path) in days
