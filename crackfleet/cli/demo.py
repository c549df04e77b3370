from typing import Annotated

import typer

from crackfleet.cli import output
from crackfleet.cli.output import number, say
from crackfleet.cli.score import show_run
from crackfleet.errors import EXIT_FAILED


def demo(
    out: Annotated[
        str, typer.Option(metavar="DIR", help="Where the archive and tables go.")
    ] = "crackfleet-demo",
) -> None:
    """Generate a small fleet with known cracks, and score it."""
    from crackfleet.pipelines.demo import demo as run_demo

    with output.progress() as on_progress:
        result = run_demo(out, on_progress)
    output.say_table(
        [
            "bridge",
            "element",
            "drawn mm, by year",
            "last mm",
            "state",
            "trend",
            "mm a year",
            "years left",
        ],
        [
            (
                place.bridge_id,
                place.element,
                " ".join(f"{width_mm:.2f}" for width_mm in place.widths_mm),
                number(row.width_mm, 2),
                row.state,
                row.trend,
                number(row.width_rate_mm_per_year, 2),
                number(row.years_to_next_limit, 1),
            )
            for place, row in result.cracks
        ],
    )
    say()
    output.say_table(
        ["rank", "generated bridge", "why"],
        [(row.priority_rank, row.name, row.priority_reason) for row in result.bridges],
    )
    say()
    show_run(result.run, result.tables.url)
    say(f"Open the report: {result.report}")
    if result.run.outcome != "done":
        raise typer.Exit(EXIT_FAILED)
