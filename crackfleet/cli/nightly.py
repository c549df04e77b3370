from typing import Annotated

import typer

from crackfleet.cli.output import Archive, Config, Json, MaxHours, Out
from crackfleet.cli.score import finish


def nightly(
    archive: Archive,
    out: Out,
    once: Annotated[bool, typer.Option("--once", help="Run now, and then exit.")] = False,
    max_hours: MaxHours = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Keep the tables up to date on a schedule, with Prefect, and send alerts."""
    from crackfleet.flows.night import Night
    from crackfleet.flows.start import run_once, serve

    night = Night(archive, out, config, max_hours)
    if once:
        finish(run_once(night), out, json)
    serve(night)
