"""The `score` command scores an archive once, and `nightly` does so on a schedule."""

import sys
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

import crackfleet
from crackfleet.cli import output
from crackfleet.cli.output import Address, Archive, Config, Json, MaxHours, Out, say
from crackfleet.errors import EXIT_FAILED, EXIT_FAULTS, ConsentError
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
    yes: Annotated[
        bool, typer.Option("--yes", help="Prune whole bridges, or most rows, without asking.")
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
    try:
        row = _with_progress(partial(score_all, yes=yes))
    except ConsentError as error:
        if not (sys.stdin.isatty() and typer.confirm(f"{error.loss}. Go on?", err=True)):
            raise
        row = _with_progress(partial(score_all, yes=True))
    _finish(row, out, json)


def _with_progress(score_all: Callable[..., RunRow]) -> RunRow:
    with output.progress() as on_progress:
        return score_all(on_progress=on_progress)


def nightly(
    archive: Archive,
    out: Out,
    once: Annotated[bool, typer.Option("--once", help="Run now, and then exit.")] = False,
    max_hours: MaxHours = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Keep the tables up to date on a schedule, with Prefect, and send alerts."""
    from crackfleet.flows.night_settings import Night
    from crackfleet.flows.start import run_once, serve

    night = Night(archive, out, config, max_hours)
    if once:
        _finish(run_once(night), out, json)
    serve(night)


def _finish(row: RunRow, tables: str, json: bool) -> None:
    """Prints the run's summary, and exits with the code for its outcome."""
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
        records = [vars(b) | {"left_out": [file._asdict() for file in b.left_out]} for b in bridges]
        output.say_json({"bridges": records})
        return
    header = ["bridge", "inspections", "photos", "clips", "with scale", "megabytes", "left out"]
    rows = []
    for bridge in bridges:
        counts = bridge.inspections, bridge.photos, bridge.clips, bridge.with_scale
        name = bridge.bridge_id or None
        rows.append((name, *counts, bridge.megabytes, len(bridge.left_out), bridge.gone))
    if rows:
        output.say_table([*header, "to prune" if prune else "gone"], rows)
    for file in (file for bridge in bridges for file in bridge.left_out):
        say(f"{file.path}: {file.status}: {file.reason}")
    for fault in sorted({fault for bridge in bridges for fault in bridge.faults}):
        say(fault)
    if unread := sum(bridge.unread for bridge in bridges):
        say(f"The tags of {count(unread, 'file')} were not read, so more may have a scale.")
    files = count(sum(bridge.photos + bridge.clips for bridge in bridges), "file")
    say(f"Would score {files} and update {count(len(bridges), 'bridge')}.")
