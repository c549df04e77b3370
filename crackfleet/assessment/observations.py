"""Lists a bridge's photos and clips, each with its date, its inspection and its facts."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass

from crackfleet.archive.dates import typed_date
from crackfleet.archive.layout import Layout, inspection_dates
from crackfleet.archive.names import VIDEOS, suffix_of
from crackfleet.archive.scale import find_scale
from crackfleet.archive.stated_facts import Facts
from crackfleet.assessment.stored_state import BridgeState
from crackfleet.errors import BadFileError
from crackfleet.records import CameraTags, Kind, Result, Scale, Status
from crackfleet.tables.store import Attempt, FileHistory, ResultKey


@dataclass(eq=False)
class Observation:
    """One photo or clip. It has a `result` only when it counts for the bridge."""

    path: str
    latest: Attempt
    facts: Facts
    status: Status
    reason: str | None
    date: datetime.date | None = None
    inspection: datetime.date | None = None  # the first day of its inspection
    result: Result | None = None
    scale: Scale | None = None

    @property
    def inspection_id(self) -> str | None:
        return self.inspection.isoformat() if self.inspection else None


def list_observations(
    state: BridgeState, results: Mapping[ResultKey, Result], inspection_days: int, layout: Layout
) -> list[Observation]:
    """Returns a bridge's observations, sorted by date and path.

    Of files with the same content, only the first counts.
    """
    listed = []
    for path, history in state.files.items():
        latest = history.latest
        one = Observation(path, latest, state.facts_for(path, layout), latest.status, latest.reason)
        listed.append(one)
        try:
            one.date = _date(history, one.facts, results, layout)
        except BadFileError as error:
            one.status, one.reason = Status.REJECTED, str(error)
    listed.sort(key=lambda one: (one.date or datetime.date.max, one.path))
    firsts = inspection_dates((one.date for one in listed if one.date), inspection_days)
    originals: dict[str | None, Observation] = {}
    for one in listed:
        one.inspection = firsts[one.date] if one.date else None
        if not (one.date and (good := state.files[one.path].good)):
            continue
        if (original := originals.setdefault(good.content_hash, one)) is one:
            _add_result(one, results[good.key])
        elif one.status is Status.SCORED:
            one.status, one.reason = Status.SKIPPED, f"a copy of {original.path}"
    return listed


def _add_result(one: Observation, result: Result) -> None:
    faults = [*one.facts.problems, result.clip.fault if result.clip else None]
    if one.status is not Status.SCORED:
        faults.insert(0, f"scored from an earlier version, since now {one.reason}")
    one.status, one.reason = Status.SCORED, "; ".join(filter(None, faults)) or None
    one.result = result
    one.scale = find_scale(one.facts, result.tags, result.width_px, result.height_px)


def own_date(facts: Facts, tags: CameraTags, layout: Layout) -> datetime.date:
    """Returns the date of a file whose folder has none. The owner's beats the camera's clock."""
    if facts.date:
        return typed_date(facts.date, layout.settings.date_order)
    if tags.taken_at:
        return tags.taken_at.date()
    raise BadFileError(
        "neither its folder nor its tags give a date; put `date: 2026-05-04` in an "
        "inspection.yaml beside it"
    )


def _date(
    history: FileHistory, facts: Facts, results: Mapping[ResultKey, Result], layout: Layout
) -> datetime.date | None:
    """Returns a file's date, and raises `BadFileError` for a scored file that has none.

    A file that is gone, and that the layout no longer fits, keeps the date that it had.
    """
    latest, good = history.latest, history.good
    is_folder = latest.kind is Kind.CLIP and suffix_of(latest.path) not in VIDEOS
    try:
        day = layout.date_of(latest.path, is_folder)
    except BadFileError:
        day = good.day if good else None
    return day or (own_date(facts, results[good.key].tags, layout) if good else None)
