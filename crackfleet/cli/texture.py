"""`train texture` and `evaluate texture`."""

from typing import Annotated, Any

import typer

from crackfleet.cli import output
from crackfleet.cli.models import BundleOut, Clutter, show_epoch, show_figures
from crackfleet.cli.output import Address, Config, Json, say

DATA = "An index.csv, or a folder with a folder for each class."


def train_texture(
    data: Annotated[list[str], typer.Argument(metavar="DATA...", help=DATA)],
    out: BundleOut,
    finds: Annotated[
        bool, typer.Option("--finds", help="Learn from the segmenter's finds in the images.")
    ] = False,
    clutter: Clutter = None,
    address: Address = None,
    config: Config = None,
) -> None:
    """Train the texture model: LBP visual words, Apriori and MobileNetV3."""
    from crackfleet.pipelines.texture import train_texture as run
    from crackfleet.settings import load_settings

    settings = load_settings(config, cluster={"address": address})
    run(data, out, settings, clutter or (), finds, show_epoch)
    say(f"Wrote the bundle to {out}. To use it, set detection.texture to that in the settings.")


def evaluate_texture(
    data: Annotated[str, typer.Argument(metavar="INDEX.csv", help=DATA)],
    folds: Annotated[int, typer.Option(min=2, max=100, metavar="K")] = 10,
    model: Annotated[
        str | None,
        typer.Option(metavar="BUNDLE", help="Measure this, or `shipped`, and train none."),
    ] = None,
    address: Address = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Cross-validate the texture method, keeping groups apart."""
    from crackfleet.pipelines.texture import evaluate_texture as run
    from crackfleet.settings import load_settings
    from crackfleet.training.texture.evaluate import evaluate_bundle

    settings = load_settings(config, cluster={"address": address})
    metrics = evaluate_bundle(data, model) if model else run(data, settings, folds, show_epoch)
    if json:
        output.say_json(metrics)
    else:
        _show(metrics)


def _show(metrics: dict[str, Any]) -> None:
    show_figures({name: value for name, value in metrics.items() if not isinstance(value, list)})
    say()
    sound, cracked = metrics["confusion"]
    output.say_table(["", "as sound", "as cracked"], [["sound", *sound], ["cracked", *cracked]])
    if epochs := list(zip(*metrics.get("learning_curves", ()), strict=True)):
        names = list(epochs[0][0])
        say()
        output.say_table(
            names,
            [
                [f"{sum(own[n] for own in folds) / len(folds):.3g}" for n in names]
                for folds in epochs
            ],
        )
