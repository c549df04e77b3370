"""The `review` command stores an engineer's corrections."""

from typing import NamedTuple

from crackfleet.errors import BadFileError, UsageError
from crackfleet.scoring.correction_files import parse_entry, read_entries
from crackfleet.scoring.corrections import store_corrections
from crackfleet.storage import Where


class ReviewResult(NamedTuple):
    """How many corrections were stored, and how many were already in force."""

    stored: int
    already_stood: int


def review(
    tables: Where,
    file: Where | None = None,
    *,
    crack: str = "",
    verdict: str = "",
    gauge_mm: float | str = "",
    bridge: str = "",
    note: str = "",
    by: str | None = None,
) -> ReviewResult:
    """Stores the corrections in a CSV `file`, or one for a `crack`, and updates the tables."""
    if bool(file) == bool(crack):
        raise UsageError("give FILE.csv, or --crack with --verdict or --gauge-mm")
    cells = {"crack_id": crack, "verdict": verdict, "gauge_mm": str(gauge_mm or "")}
    try:
        single = [parse_entry(cells | {"bridge_id": bridge, "note": note})] if crack else []
    except BadFileError as error:
        raise UsageError(str(error)) from None
    entries = read_entries(file) if file else single
    stored = store_corrections(tables, entries, by)
    return ReviewResult(stored, len(entries) - stored)
