"""Remaining fatigue life from a CSV of gauge readings: `crack,time,size`."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import product

import numpy as np

from crackfleet.archive.dates import typed_date
from crackfleet.archive.facts import parse_number
from crackfleet.archive.spreadsheets import read_rows
from crackfleet.assessment.fatigue import Life, Readings, remaining_lives
from crackfleet.errors import BadFileError, UsageError
from crackfleet.storage import Where, locate

MAX_READINGS = 2_000_000
type CsvLine = tuple[int, dict[str, str]]


def life(file: Where, *, limit: float) -> dict[str, Life]:
    """By crack, in the file's unit of time from its last reading. Dates count in days."""
    if not 0 < limit < math.inf:
        raise UsageError("--limit must be a positive size, in the unit of the file's sizes")
    file = locate(file)
    data = file.read()
    try:
        if data.count(b"\n") > MAX_READINGS:
            raise BadFileError(f"it is past the limit of {MAX_READINGS:,} readings")
        return remaining_lives(_readings(read_rows(data, ["crack", "time", "size"])), limit)
    except BadFileError as error:
        raise BadFileError(f"{file}: {error}") from None


def _readings(rows: list[CsvLine]) -> dict[str, Readings]:
    """A blank size or one of 0 is a visit that saw no crack. Readings at one time are averaged."""
    rows = [row for row in rows if row[1]["crack"].lower() not in ("total", "sum")]
    if not rows:
        raise BadFileError("it has no readings")
    cracks: dict[str, dict[float, list[float]]] = {
        cells["crack"]: defaultdict(list) for _, cells in rows
    }
    rows = [row for row in rows if row[1]["size"]]
    dated = bool(rows) and _is_date(rows[0][1]["time"])
    _require_clear_marks(rows, ["size"] if dated else ["time", "size"])
    for line, cells in rows:
        try:
            if not cells["crack"]:
                raise BadFileError("it names no crack")
            text = cells["time"]
            time = (
                typed_date(text).toordinal()
                if dated
                else parse_number("time", text, "", -1e18, 1e18)
            )
            if size := parse_number("size", cells["size"], "", 0, 1e18):
                cracks[cells["crack"]][time].append(size)
        except BadFileError as error:
            raise BadFileError(f"line {line}: {error}") from None
    return {
        name: Readings(
            np.array(sorted(own), float), np.array([np.mean(own[time]) for time in sorted(own)])
        )
        for name, own in cracks.items()
        if name
    }


def _is_date(text: str) -> bool:
    return bool(re.search(r"\d[-/.]\d+[-/.]\d|[a-z]{3}", text, re.IGNORECASE))


def _require_clear_marks(rows: Sequence[CsvLine], columns: Sequence[str]) -> None:
    """1,250 may be a thousand or one, and so may 1.250 in a file with decimal commas."""
    commas = any("," in cells[column] for _, cells in rows for column in columns)
    for column, mark in product(columns, ",." if commas else ""):
        marked = [(line, cells[column]) for line, cells in rows if mark in cells[column]]
        if marked and all(
            re.fullmatch(rf"[1-9]\d{{0,2}}([{mark}]\d{{3}})+", text) for _, text in marked
        ):
            line, text = marked[0]
            raise BadFileError(
                f"line {line}: {column} '{text}' reads two ways; use a decimal point only"
            )
