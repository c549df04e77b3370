from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from crackfleet.cli import output
from crackfleet.cli.output import Address, Archive, Config, Json, MaxHours, Out, say
from crackfleet.words import count

if TYPE_CHECKING:
    from crackfleet.actions.plan import BridgePlan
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
    from crackfleet.actions.score import Request, preview, run
    from crackfleet.actions.settings import load_settings
    from crackfleet.pipelines.observers import RayEngine

    settings = load_settings(config, cluster={"address": address})
    request = Request(
        archive, out, settings, bridge or (), rescore, prune, max_hours, settle_minutes
    )
    if dry_run:
        _show_plans(preview(request).plans, prune, json)
        return
    with output.progress() as on_progress, RayEngine(settings.cluster) as engine:
        row = run(request, engine, on_progress)
    finish(row, out, json)


def finish(row: "RunRow", tables: str, json: bool) -> None:
    if json:
        output.say_json(asdict(row))
    else:
        show_run(row, tables)
    raise typer.Exit(
        {"done": 0, "done_with_faults": output.EXIT_FAULTS}.get(row.outcome, output.EXIT_FAILED)
    )


def show_run(row: "RunRow", tables: str) -> None:
    from crackfleet.actions.run_summary import describe

    for line in describe(row, tables):
        say(line)


def _show_plans(plans: "list[BridgePlan]", prune: bool, json: bool) -> None:
    header = ["bridge_id", "to_open", "megabytes", "left_out", "to_prune" if prune else "gone"]
    rows = [
        (
            plan.bridge_id,
            len(plan.tasks),
            round(sum(task.source.size for task in plan.tasks) / 1e6),
            len(plan.verdicts),
            plan.gone,
        )
        for plan in plans
    ]
    notes = [f"{a.path}: {a.status}: {a.reason}" for plan in plans for a in plan.verdicts]
    notes += sorted({fault for plan in plans for fault in plan.faults})
    if json:
        output.say_json(
            {"bridges": [dict(zip(header, row, strict=True)) for row in rows], "notes": notes}
        )
        return
    if rows:
        output.say_table([name.replace("_", " ") for name in header], rows)
    for note in notes:
        say(note)
    files = count(sum(len(plan.tasks) for plan in plans), "file")
    say(f"Would open {files} and update {count(len(plans), 'bridge')}.")
