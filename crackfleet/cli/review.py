"""The `review` command stores an inspector's corrections and updates the tables."""

from typing import Annotated

import typer

import crackfleet
from crackfleet.cli.output import TablesPath, say
from crackfleet.words import count


def review(
    tables: TablesPath,
    file: Annotated[
        str | None,
        typer.Argument(metavar="FILE.csv", help="From the report, or with crack_id and verdict."),
    ] = None,
    crack: Annotated[str, typer.Option(metavar="ID", help="One crack_id or track_id.")] = "",
    verdict: Annotated[str, typer.Option(help="not-a-crack, confirmed or undo.")] = "",
    gauge_mm: Annotated[str, typer.Option(metavar="X", help="Its width by a gauge.")] = "",
    bridge: Annotated[str, typer.Option(metavar="ID", help="Its bridge; saves a search.")] = "",
    note: str = "",
    by: Annotated[str | None, typer.Option(help="Who says so. By default, your login.")] = None,
) -> None:
    """Dismiss or confirm cracks, or enter gauge readings. States and ranks follow."""
    options = {"crack": crack, "verdict": verdict, "gauge_mm": gauge_mm, "bridge": bridge}
    stored, stood = crackfleet.review(tables, file, **options, note=note, by=by)
    known = f" {stood:,} already stood." if stood else ""
    say(f"Stored {count(stored, 'correction')}, and updated the tables.{known}")
