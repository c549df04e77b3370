"""The answer to a query, as rows or as a file."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import pyarrow as pa

from crackfleet.archive.names import suffix_of
from crackfleet.errors import UsageError
from crackfleet.reporting.cells import write_csv, write_json
from crackfleet.storage import Where, locate
from crackfleet.tables.folder import Tables
from crackfleet.tables.parquet import encode
from crackfleet.tables.query import explained, query, stream

WRITERS = {"csv": write_csv, "json": write_json}


class Answer(NamedTuple):
    header: list[str]
    rows: Iterator[tuple[Any, ...]]


@contextmanager
def answer(where: Where, sql: str, bridge_id: str | None = None) -> Iterator[Answer]:
    """The rows are fetched as they are used, inside this block."""
    with explained():
        found = query(where, sql, bridge_id)
        yield Answer([], iter(())) if found is None else Answer(found.columns, stream(found))


def save_answer(where: Where, sql: str, out: Where, bridge_id: str | None = None) -> None:
    """As CSV, JSON or Parquet, by the ending of `out`."""
    file = locate(out)
    kind = suffix_of(file.name)
    Tables(locate(where)).require_outside(file)
    if kind in WRITERS:
        text = io.StringIO()
        with answer(where, sql, bridge_id) as found:
            WRITERS[kind](text, *found)
        file.write(text.getvalue().encode())
    elif kind == "parquet":
        with explained():
            rows = query(where, sql, bridge_id)
            file.write(encode(pa.table({}) if rows is None else rows.to_arrow_table()))
    else:
        raise UsageError(f"{file}: its name must end in .csv, .json or .parquet")
