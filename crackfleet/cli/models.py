"""`train` and `evaluate`."""

from typing import Annotated, Literal

import typer

from crackfleet.cli import output
from crackfleet.cli.output import Config, Json, say

train = typer.Typer(no_args_is_help=True, help="Train a model with Ray Train.")
evaluate = typer.Typer(no_args_is_help=True, help="Measure a model on labelled data.")


@train.command("segmenter")
def train_segmenter(
    indexes: Annotated[list[str], typer.Argument(metavar="INDEX.csv...", help="Labelled photos.")],
    out: Annotated[str, typer.Option(metavar="BUNDLE", help="Where the bundle goes.")],
    clutter: Annotated[
        list[str] | None,
        typer.Option(metavar="INDEX.csv", help="Unlabelled photos with next to no cracks."),
    ] = None,
    address: Annotated[
        str | None, typer.Option(help="A Ray cluster. Without one, Ray runs embedded.")
    ] = None,
    config: Config = None,
) -> None:
    """Train the crack segmenter on labelled photos, generated cracks and look-alikes."""
    from crackfleet.actions.settings import load_settings
    from crackfleet.pipelines.train import train_segmenter as run

    settings = load_settings(config).override("cluster", address=address)
    run(indexes, out, settings, clutter or (), _show_epoch)
    say(f"Wrote the bundle to {out}. To use it, set detection.model to that in the settings.")


@evaluate.command("segmenter")
def evaluate_segmenter(
    index: Annotated[str, typer.Argument(metavar="INDEX.csv", help="Labelled photos.")],
    model: Annotated[
        str | None, typer.Option(metavar="BUNDLE", help="In place of the configured model.")
    ] = None,
    split: Annotated[
        Literal["train", "val", "test", "all"] | None, typer.Option(help="By default val and test.")
    ] = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Centreline F1 against masks, and accuracy against photo labels."""
    from crackfleet.actions.evaluate import evaluate_segmenter as run
    from crackfleet.actions.settings import load_settings

    metrics = run(index, load_settings(config).override("detection", model=model), split)
    if json:
        output.say_json(metrics)
    else:
        rows = [(name, f"{v:.3f}" if isinstance(v, float) else v) for name, v in metrics.items()]
        output.say_table(["metric", "value"], rows)


def _show_epoch(metrics: dict[str, float]) -> None:
    output.complain("  ".join(f"{name} {value:.4g}" for name, value in metrics.items()))
