from dataclasses import asdict
from typing import Annotated

import typer

import crackfleet
from crackfleet.cli import output
from crackfleet.cli.output import Json, TablesPath, number, say
from crackfleet.words import count

BACKLOG_ROWS = 10


def status(
    tables: TablesPath,
    runs: Annotated[int, typer.Option(min=1, help="How many recent runs to show.")] = 5,
    json: Json = False,
) -> None:
    """Show recent runs, the backlog, and each rejected or failed file with its reason."""
    from crackfleet.tables.ledger import whole_backlog

    found = crackfleet.status(tables, runs=runs)
    if json:
        faults = [fault._asdict() for fault in found.faults]
        output.say_json(
            {
                "runs": [asdict(run) for run in found.runs],
                "unfinished": found.unfinished,
                "backlog": {name: own._asdict() for name, own in found.backlog.items()},
                "undelivered_alerts": found.alerts,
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
            for run in found.runs
        ],
    )
    say()
    say(f"{count(found.bridges, 'bridge')}, {len(found.unfinished):,} with work left.")
    if found.alerts:
        say(f"{count(found.alerts, 'alert')} could not be delivered; check the webhook.")
    if found.backlog:
        largest = sorted(found.backlog.items(), key=lambda item: item[1], reverse=True)
        whole = ("all", whole_backlog(found.backlog))
        say()
        output.say_table(
            ["backlog", "files left", "GB", "postponed", "in cold storage"],
            [
                (name, left, number(size / 1e9, 2), postponed, cold)
                for name, (left, size, postponed, cold) in [whole, *largest[:BACKLOG_ROWS]]
            ],
        )
    if found.faults:
        say()
        output.say_table(["path", "status", "reason"], found.faults)
    else:
        say("No file is rejected or failed.")
