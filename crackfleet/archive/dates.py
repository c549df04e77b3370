"""Reads the date at the start of an inspection folder's name, or one typed in a file."""

import datetime
import functools
import re
from contextlib import suppress

from crackfleet.errors import BadFileError

# Spelled out, since `calendar` follows the locale.
_MONTHS = "january february march april may june july august september october november december"
_YEAR, _GAP = r"(?P<year>(?:19|20)\d\d)", r"[-_., ]+"
_DAY, _NAME = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<name>[a-z]{3,9})"
_FORMS = [
    re.compile(form + r"(?!\d)", re.ASCII)
    for form in (
        rf"{_YEAR}{_GAP}(?P<month>\d\d?){_GAP}{_DAY}",
        rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)(?:\d{{4}}|\d{{6}})?",
        rf"{_YEAR}{_GAP}{_NAME}{_GAP}{_DAY}",
        rf"{_DAY}(?:{_GAP})?{_NAME}(?:{_GAP})?{_YEAR}",
        rf"{_NAME}{_GAP}{_DAY}{_GAP}{_YEAR}",
        rf"(?P<either>\d\d?){_GAP}(?P<other>\d\d?){_GAP}{_YEAR}",
        rf"(?P<either>\d\d)(?P<other>\d\d){_YEAR}",
    )
]


@functools.lru_cache(maxsize=4096)
def folder_date(name: str, order: str | None = None) -> datetime.date:
    """Returns the date that a folder's name starts with. `order` is dmy or mdy.

    Raises `BadFileError` when the name has no date, or one that reads two ways.
    """
    readings = _all_readings(name, order)
    if len(readings) == 1:
        return readings.pop()
    if readings:
        raise BadFileError(
            f"the folder '{name}' has a date that reads two ways; name it like 2026-05-04, "
            "or set archive.date_order"
        )
    raise BadFileError(
        f"the folder '{name}' does not start with a date; name it like 2026-05-04, "
        "or set archive.layout"
    )


def typed_date(text: str, order: str | None = None) -> datetime.date:
    """Returns a date that was typed in a file, where it may have slashes."""
    readings = _all_readings(text.replace("/", "-"), order)
    if len(readings) != 1:
        cause = "reads two ways" if readings else "is not a date"
        raise BadFileError(f"'{text}' {cause}; write it like 2026-05-04")
    return readings.pop()


def today() -> datetime.date:
    return datetime.datetime.now(datetime.UTC).date()


def require_past(day: datetime.date | None) -> None:
    """Refuses a date in the future, which would stay a bridge's latest. Time zones get a day."""
    if day and (day - today()).days > 1:
        raise BadFileError(
            f"its date, {day}, is in the future; mend the name of its folder, or if that has no "
            "date, put `date: 2026-05-04` in an inspection.yaml beside it"
        )


def has_date(name: str) -> bool:
    return bool(_all_readings(name, None))


def _all_readings(name: str, order: str | None) -> set[datetime.date]:
    matches = filter(None, (form.match(name.strip().lower()) for form in _FORMS))
    return {date for match in matches for date in _readings(match.groupdict(), order)}


def _readings(parts: dict[str, str], order: str | None) -> set[datetime.date]:
    if "either" in parts:
        first, second = int(parts["either"]), int(parts["other"])
        ways = {"mdy": (first, second), "dmy": (second, first)}
        pairs = [ways[order]] if order else list(ways.values())
    elif "name" in parts:
        months = enumerate(_MONTHS.split(), 1)
        pairs = [(n, int(parts["day"])) for n, month in months if month.startswith(parts["name"])]
    else:
        pairs = [(int(parts["month"]), int(parts["day"]))]
    dates = set()
    for month, day in pairs:
        with suppress(ValueError):
            dates.add(datetime.date(int(parts["year"]), month, day))
    return dates
