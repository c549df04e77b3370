"""The `query` command runs SQL on the tables and prints or writes the rows."""

import sys
from itertools import islice
from typing import Annotated

import typer

import crackfleet
from crackfleet.cli import output
from crackfleet.cli.output import Json, TablesPath

TABLE_ROWS = 10_000


def query(
    tables: TablesPath,
    sql: Annotated[str, typer.Argument(help="DuckDB's SQL. Every table is a view.")],
    bridge: Annotated[
        str | None, typer.Option(metavar="ID", help="Open only this bridge's files.")
    ] = None,
    out: Annotated[
        str | None, typer.Option(metavar="FILE", help="Write a .csv, .json or .parquet file.")
    ] = None,
    csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    json: Json = False,
) -> None:
    """Ask the tables a question in SQL."""
    from crackfleet.actions.query import WRITERS
    from crackfleet.reporting.cells import plain

    result = crackfleet.query(tables, sql, out, bridge=bridge)
    if out:
        return
    rows = iter(result)
    if csv or json:
        WRITERS["csv" if csv else "json"](sys.stdout, result.columns, rows)
        return
    shown = [
        [f"{v:.6g}" if isinstance(v, float) else v if v is None else plain(v) for v in row]
        for row in islice(rows, TABLE_ROWS)
    ]
    output.say_table(result.columns, shown)
    if next(rows, None):
        output.complain(f"These are the first {TABLE_ROWS:,} rows. For all, use --csv or --out.")
