"""The `life` command prints the remaining fatigue life of cracks from their gauge readings."""

from typing import Annotated

import typer

import crackfleet
from crackfleet.cli import output
from crackfleet.cli.output import Json


def life(
    file: Annotated[
        str, typer.Argument(metavar="FILE.csv", help="With columns crack, time, size.")
    ],
    limit: Annotated[float, typer.Option(help="The critical size, in the unit of the file's.")],
    json: Json = False,
) -> None:
    """Remaining fatigue life from gauge readings, with a 90% interval."""
    lives = crackfleet.life(file, limit=limit)
    if json:
        output.say_json([{"crack": name, **estimate._asdict()} for name, estimate in lives.items()])
        return
    rows = []
    for name, estimate in lives.items():
        times = [None if time is None else f"{time:.6g}" for time in estimate[:3]]
        rows.append((name, *times, estimate.reason))
    output.say_table(["crack", "remaining", "low", "high", "note"], rows)
