"""The date at the start of an inspection folder's name."""

import datetime
import functools
import re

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
    )
]


@functools.lru_cache(maxsize=4096)
def folder_date(name: str) -> datetime.date:
    """Raises `BadFileError` when the name has no date, or one that reads two ways."""
    readings = set()
    for form in _FORMS:
        if match := form.match(name.strip().lower()):
            readings |= _readings(match.groupdict())
    if len(readings) == 1:
        return readings.pop()
    cause = "has a date that reads two ways" if readings else "does not start with a date"
    raise BadFileError(f"the folder '{name}' {cause}; name it like 2026-05-04")


def _readings(parts: dict[str, str]) -> set[datetime.date]:
    if "either" in parts:
        first, second = int(parts["either"]), int(parts["other"])
        pairs = [(first, second), (second, first)]
    elif "name" in parts:
        months = enumerate(_MONTHS.split(), 1)
        pairs = [(n, int(parts["day"])) for n, month in months if month.startswith(parts["name"])]
    else:
        pairs = [(int(parts["month"]), int(parts["day"]))]
    dates = set()
    for month, day in pairs:
        try:
            dates.add(datetime.date(int(parts["year"]), month, day))
        except ValueError:
            continue
    return dates
