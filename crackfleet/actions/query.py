"""The `query` command runs SQL on the tables."""

import io
from collections.abc import Iterator
from typing import Any

import duckdb

from crackfleet.archive.names import suffix_of
from crackfleet.errors import UsageError
from crackfleet.reporting.cells import write_csv, write_json
from crackfleet.storage import Where, locate
from crackfleet.tables.folder import Tables
from crackfleet.tables.parquet import encode
from crackfleet.tables.query import explained, run_sql, stream

WRITERS = {"csv": write_csv, "json": write_json}


class QueryResult:
    """The answer to a query. Its rows are fetched as they are used."""

    def __init__(self, rows: duckdb.DuckDBPyRelation | None) -> None:
        self._rows = duckdb.values([0]).limit(0) if rows is None else rows  # None: it was no select
        self.columns = [] if rows is None else rows.columns

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        with explained():
            yield from stream(self._rows)

    def __repr__(self) -> str:
        with explained():
            return str(self._rows.limit(10))

    def to_arrow(self) -> Any:
        with explained():
            return self._rows.to_arrow_table()

    def to_pandas(self) -> Any:
        return self.to_arrow().to_pandas()


def query(
    tables: Where, sql: str, out: Where | None = None, *, bridge: str | None = None
) -> QueryResult:
    """Asks the tables a question in DuckDB's SQL. `out` is a .csv, .json or .parquet file."""
    with explained():
        result = QueryResult(run_sql(tables, sql, bridge))
    if out is None:
        return result
    file, text = locate(out), io.StringIO()
    Tables(locate(tables)).require_outside(file)
    if (kind := suffix_of(file.name)) in WRITERS:
        WRITERS[kind](text, result.columns, result)
    elif kind != "parquet":
        raise UsageError(f"{file}: its name must end in .csv, .json or .parquet")
    file.write(text.getvalue().encode() if kind in WRITERS else encode(result.to_arrow()))
    return result
