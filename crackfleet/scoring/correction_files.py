"""Parses corrections as they are handed in: in a CSV file, or on the command line."""

from collections.abc import Mapping
from typing import NamedTuple

from crackfleet.archive.spreadsheets import FORMULA_STARTS, key_of, read_rows
from crackfleet.archive.stated_facts import parse_number
from crackfleet.errors import BadFileError
from crackfleet.records import Verdict
from crackfleet.storage import Where, locate

MAX_ENTRIES = 100_000
GAUGE_RANGE_MM = (0.01, 500)
_VERDICTS = {verdict.value: verdict for verdict in Verdict} | {
    "confirm": Verdict.CONFIRMED,
    "dismiss": Verdict.NOT_A_CRACK,
    "dismissed": Verdict.NOT_A_CRACK,
}


class CorrectionEntry(NamedTuple):
    """A correction as it was typed, before its crack has been looked up."""

    crack: str  # a `crack_id`, or a `track_id` for that track's latest reading
    verdict: Verdict
    gauge_mm: float | None = None
    bridge_id: str = ""  # only saves a search
    by: str = ""
    note: str = ""


def parse_entry(cells: Mapping[str, str]) -> CorrectionEntry:
    """Parses the cells of one correction. A gauge reading needs no verdict beside it."""
    escaped = tuple(f"'{start}" for start in FORMULA_STARTS)  # as a spreadsheet export writes them
    cells = {name: text[1:] if text.startswith(escaped) else text for name, text in cells.items()}
    text, gauge = key_of(cells.get("verdict", "")), cells.get("gauge_mm", "")
    verdict = _VERDICTS.get(text or ("gauge" if gauge else ""))
    if verdict is None:
        raise BadFileError(f"verdict '{text}' is not one of {', '.join(Verdict)}")
    if gauge and verdict in (Verdict.NOT_A_CRACK, Verdict.UNDO):
        raise BadFileError(f"a gauge reading does not go with {verdict}")
    gauged = bool(gauge) or verdict is Verdict.GAUGE
    gauge_mm = parse_number("gauge_mm", gauge, "mm", *GAUGE_RANGE_MM) if gauged else None
    if not (crack := cells.get("crack_id") or cells.get("track_id")):
        raise BadFileError("it has no crack_id or track_id")
    others = (cells.get(name, "") for name in ("bridge_id", "by", "note"))
    return CorrectionEntry(crack.lower(), Verdict.GAUGE if gauged else verdict, gauge_mm, *others)


def read_entries(where: Where) -> list[CorrectionEntry]:
    """Reads a CSV file of corrections.

    A row with neither a verdict nor a reading is a crack that was not looked at, and is left out.
    """
    file, entries = locate(where), []
    try:
        rows = read_rows(file.read(), [("crack_id", "track_id"), ("verdict", "gauge_mm")])
        for line, cells in rows:
            try:
                if cells.get("verdict") or cells.get("gauge_mm"):
                    entries.append(parse_entry(cells))
            except BadFileError as error:
                raise BadFileError(f"line {line}: {error}") from None
        if len(entries) > MAX_ENTRIES:
            raise BadFileError(f"it is past the limit of {MAX_ENTRIES:,} corrections")
    except BadFileError as error:
        raise BadFileError(f"{file}: {error}") from None
    return entries
