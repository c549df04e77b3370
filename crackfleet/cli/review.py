from typing import Annotated

import typer

from crackfleet.cli.output import TablesPath, say
from crackfleet.errors import BadFileError, UsageError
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
    if bool(file) == bool(crack):
        raise UsageError("give FILE.csv, or --crack with --verdict or --gauge-mm")
    from crackfleet.actions.review import review as run
    from crackfleet.scoring.correction_files import parse_entry, read_entries

    if file:
        entries = read_entries(file)
    else:
        cells = {"crack_id": crack, "verdict": verdict, "gauge_mm": gauge_mm}
        try:
            entries = [parse_entry(cells | {"bridge_id": bridge, "note": note})]
        except BadFileError as error:
            raise UsageError(str(error)) from None
    added = run(tables, entries, by)
    known = f" {len(entries) - added:,} already stood." if added < len(entries) else ""
    say(f"Stored {count(added, 'correction')}, and updated the tables.{known}")
