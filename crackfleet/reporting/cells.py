"""This module writes rows as CSV and JSON."""

import csv
import json
import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any, TextIO

from crackfleet.archive.spreadsheets import FORMULA_STARTS


def write_csv(out: TextIO, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Writes CSV, with an apostrophe before any text that a spreadsheet would run as a formula."""
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(_cell, header))
    writer.writerows(map(_cell, row) for row in rows)


def write_json(out: TextIO, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Writes a JSON list of objects, one on each line."""
    opening = "[\n"
    for row in rows:
        cells = dict(zip(header, map(_finite, row), strict=True))
        out.write(opening + json.dumps(cells, default=plain, ensure_ascii=False))
        opening = ",\n"
    out.write("[]\n" if opening == "[\n" else "\n]\n")


def plain(value: Any) -> Any:
    """Returns a float or text in place of a value that JSON has no type for."""
    if isinstance(value, Decimal):
        return float(value)
    return value.hex() if isinstance(value, bytes) else str(value)


def _cell(value: Any) -> Any:
    if isinstance(value, str) and value.startswith(FORMULA_STARTS):
        return f"'{value}"
    return value.hex() if isinstance(value, bytes) else value


def _finite(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value
