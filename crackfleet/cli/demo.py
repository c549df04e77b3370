from typing import Annotated

import typer

from crackfleet.cli import output
from crackfleet.cli.output import number, say
from crackfleet.cli.score import show_run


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
        ["generated photo", "material", "drawn mm", "measured mm", "state"],
        [
            (
                shot.path,
                row.material,
                number(shot.width_mm, 2),
                number(row.max_width_mm, 2),
                row.state,
            )
            for shot, row in result.shots
        ],
    )
    say()
    show_run(result.run, result.tables.url)
    if result.run.outcome != "done":
        raise typer.Exit(output.EXIT_FAILED)
