"""Opens DuckDB with the tables as views."""

import glob
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import duckdb
import pyarrow as pa

from crackfleet.errors import StorageError, UsageError
from crackfleet.storage import Where
from crackfleet.tables.folder import ALL, PER_BRIDGE, TABLES, Tables, open_tables
from crackfleet.tables.parquet import FORMAT_VERSION, schema_of
from crackfleet.words import ids_meant

BATCH_ROWS = 10_000
# DuckDB would fetch extensions from the internet as it saw fit.
_OFFLINE = {"autoinstall_known_extensions": False, "python_enable_replacements": False}


def connect(
    where: Where, bridge_id: str | None = None, only: Collection[str] = TABLES
) -> duckdb.DuckDBPyConnection:
    """Returns a DuckDB connection with a view for each table in `only`.

    With `bridge_id`, every view holds just that bridge, and no other's files are opened.
    """
    tables = open_tables(where)
    connection = duckdb.connect(config={**_OFFLINE})
    connection.execute("set TimeZone = 'UTC'")
    if filesystem := tables.root.for_fsspec():
        connection.register_filesystem(filesystem)
    if bridge_id is not None and tables.bridge_file("trends", bridge_id).read_if_present() is None:
        meant = ids_meant(bridge_id, (row.bridge_id or "" for row in tables.bridges()))
        if len(meant) != 1:
            hint = f"; did you mean {' or '.join(meant)}?" if meant else ""
            raise UsageError(f"{tables.root}: there is no bridge {bridge_id}{hint}")
        bridge_id = meant[0]
    is_old = tables.format() < FORMAT_VERSION
    for name in only:
        files = _pattern(tables, name, bridge_id)
        rows = connection.read_parquet(files, hive_partitioning=False, union_by_name=is_old)
        if is_old:  # the columns that came later are null until the tables are next written
            rows = _with_all_columns(connection, name, rows)
        if bridge_id is not None and "bridge_id" in rows.columns:
            wanted = duckdb.ConstantExpression(bridge_id)
            rows = rows.filter(duckdb.ColumnExpression("bridge_id") == wanted)
        rows.create_view(name)
    return connection


def run_sql(where: Where, sql: str, bridge_id: str | None = None) -> duckdb.DuckDBPyRelation | None:
    """Runs `sql` on the tables, and returns its rows if it has any.

    It opens only the tables that `sql` names, since listing a fleet's files outlasts most queries.
    """
    words = set(re.findall(r"\w+", sql.lower()))
    about_all = words & {"show", "describe", "information_schema", "duckdb_columns", "pragma"}
    return connect(where, bridge_id, TABLES if about_all else words & TABLES.keys()).sql(sql)


def stream(found: duckdb.DuckDBPyRelation) -> Iterator[tuple[Any, ...]]:
    """Yields a query's rows, fetching them in batches."""
    for batch in found.to_arrow_reader(BATCH_ROWS):
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


@contextmanager
def explained() -> Iterator[None]:
    """Turns the errors of DuckDB and Arrow into errors that are worded for the user."""
    try:
        yield
    except (duckdb.Error, pa.ArrowException, OSError) as error:  # Arrow raises those met mid-stream
        kind = StorageError if isinstance(error, duckdb.IOException) else UsageError
        cause = " ".join(str(error).partition("\nLINE")[0].split())
        if table := re.search(r"Table with name (\S+) does not exist", cause):
            cause = f"there is no table {table[1]}; the tables are {', '.join(TABLES)}"
        raise kind(cause) from None


def _with_all_columns(
    connection: duckdb.DuckDBPyConnection, name: str, rows: duckdb.DuckDBPyRelation
) -> duckdb.DuckDBPyRelation:
    wanted = connection.from_arrow(schema_of(TABLES[name]).empty_table())
    columns = (
        f'"{column}"' if column in rows.columns else f'null::{kind} as "{column}"'
        for column, kind in zip(wanted.columns, wanted.types, strict=True)
    )
    return rows.project(", ".join(columns))


def _pattern(tables: Tables, name: str, bridge_id: str | None) -> str:
    """Returns the glob that matches a table's files, or just those of one bridge."""
    folder = tables.root / name
    if name not in PER_BRIDGE:
        return glob.escape((folder / ALL).url)
    if bridge_id is None:
        return f"{glob.escape(folder.url)}/*.parquet"
    return glob.escape(tables.bridge_file(name, bridge_id).url)
