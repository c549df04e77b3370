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
        output.say_json([{"crack": name, **own._asdict()} for name, own in lives.items()])
        return
    rows = [
        (name, *(None if value is None else f"{value:.6g}" for value in own[:3]), own.reason)
        for name, own in lives.items()
    ]
    output.say_table(["crack", "remaining", "low", "high", "note"], rows)
