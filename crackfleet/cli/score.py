from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

import crackfleet
from crackfleet.cli import output
from crackfleet.cli.output import Address, Archive, Config, Json, MaxHours, Out, say
from crackfleet.errors import EXIT_FAILED, EXIT_FAULTS
from crackfleet.words import count

if TYPE_CHECKING:
    from crackfleet.scoring.dry_run import BridgePreview
    from crackfleet.tables.schema import RunRow


def score(
    archive: Archive,
    out: Out,
    bridge: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Only this bridge. May be repeated.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the work and write nothing.")
    ] = False,
    rescore: Annotated[
        bool, typer.Option("--rescore", help="Open every file again, with the current model.")
    ] = False,
    prune: Annotated[
        bool, typer.Option("--prune", help="Remove the rows of files that are gone.")
    ] = False,
    max_hours: MaxHours = None,
    settle_minutes: Annotated[
        float, typer.Option(min=0, help="Postpone inspections that changed this recently.")
    ] = 0,
    address: Address = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Score what is new in an archive, and bring the tables up to date."""
    options: dict[str, Any] = {"rescore": rescore, "prune": prune, "max_hours": max_hours}
    options |= {"settle_minutes": settle_minutes, "address": address, "config": config}
    score_all = partial(crackfleet.score, archive, out, bridge=bridge or (), **options)
    if dry_run:
        _show_dry_run(score_all(dry_run=True), prune, json)
        return
    with output.progress() as on_progress:
        row = score_all(on_progress=on_progress)
    finish(row, out, json)


def finish(row: RunRow, tables: str, json: bool) -> None:
    if json:
        output.say_json(asdict(row))
    else:
        show_run(row, tables)
    raise typer.Exit({"done": 0, "done_with_faults": EXIT_FAULTS}.get(row.outcome, EXIT_FAILED))


def show_run(row: RunRow, tables: str) -> None:
    from crackfleet.scoring.run_summary import describe

    for line in describe(row, tables):
        say(line)


def _show_dry_run(bridges: list[BridgePreview], prune: bool, json: bool) -> None:
    if json:
        left_out = [{"left_out": [one._asdict() for one in own.left_out]} for own in bridges]
        output.say_json(
            {"bridges": [vars(b) | out for b, out in zip(bridges, left_out, strict=True)]}
        )
        return
    names = "inspections", "photos", "clips", "with_scale", "megabytes"
    if bridges:
        header = ["bridge", *names, "left out", "to prune" if prune else "gone"]
        output.say_table(
            [name.replace("_", " ") for name in header],
            [
                [
                    own.bridge_id or None,
                    *(getattr(own, n) for n in names),
                    len(own.left_out),
                    own.gone,
                ]
                for own in bridges
            ],
        )
    for one in (one for own in bridges for one in own.left_out):
        say(f"{one.path}: {one.status}: {one.reason}")
    for fault in sorted({fault for own in bridges for fault in own.faults}):
        say(fault)
    if unread := sum(own.unread for own in bridges):
        say(f"The tags of {count(unread, 'file')} were not read, so more may have a scale.")
    files = count(sum(own.photos + own.clips for own in bridges), "file")
    say(f"Would score {files} and update {count(len(bridges), 'bridge')}.")
