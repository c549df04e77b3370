from dataclasses import asdict
from typing import Annotated

import typer

from crackfleet.cli import output
from crackfleet.cli.output import Json, count, number, say


def status(
    tables: Annotated[str, typer.Argument(help="The folder or s3:// URL of the tables.")],
    runs: Annotated[int, typer.Option(min=1, help="How many recent runs to show.")] = 5,
    json: Json = False,
) -> None:
    """Show recent runs, and each rejected or failed file with its reason."""
    from crackfleet.actions.status import read_status

    found = read_status(tables)
    recent = found.runs[-runs:][::-1]
    if json:
        faults = [fault._asdict() for fault in found.faults]
        output.say_json(
            {
                "runs": [asdict(run) for run in recent],
                "unfinished": found.unfinished,
                "faults": faults,
            }
        )
        return
    output.say_table(
        ["started (UTC)", "outcome", "scored", "rejected", "failed", "skipped", "MP/s", "error"],
        [
            (
                f"{run.started_at:%Y-%m-%d %H:%M:%S}",
                run.outcome,
                run.scored,
                run.rejected,
                run.failed,
                run.skipped,
                number(run.megapixels_per_s, 0),
                run.error,
            )
            for run in recent
        ],
    )
    say()
    say(f"{count(found.bridges, 'bridge')}, {len(found.unfinished):,} with work left.")
    if found.faults:
        say()
        output.say_table(["path", "status", "reason"], found.faults)
    else:
        say("No file is rejected or failed.")
