"""The `train` and `evaluate` commands each have a subcommand for each of the three models."""

from typing import Annotated, Any, Literal

import typer

from crackfleet.cli import output
from crackfleet.cli.output import Address, Config, Json, Preset, say
from crackfleet.errors import EXIT_FAULTS

train = typer.Typer(no_args_is_help=True, help="Train a model with Ray Train.")
evaluate = typer.Typer(no_args_is_help=True, help="Measure a model on labelled data.")
Model = Annotated[
    str | None, typer.Option(metavar="BUNDLE", help="In place of the configured one.")
]
BundleOut = Annotated[str, typer.Option(metavar="BUNDLE", help="Where the bundle goes.")]
Clutter = Annotated[
    list[str] | None,
    typer.Option(metavar="INDEX.csv", help="Unlabelled photos with next to no cracks."),
]
Start = Annotated[
    str | None,
    typer.Option("--from", metavar="BUNDLE", help="Fine-tune this bundle, or `shipped`."),
]
LABELS = "An index.csv, a COCO file, or a folder of PNG masks, LabelMe files or YOLO polygons."
DATA = "An index.csv, or a folder with a folder for each class."
Split = Literal["train", "val", "test", "all"]


@train.command("segmenter")
def train_segmenter(
    labels: Annotated[list[str], typer.Argument(metavar="LABELS...", help=LABELS)],
    out: BundleOut,
    start: Start = None,
    clutter: Clutter = None,
    address: Address = None,
    config: Config = None,
) -> None:
    """Train the crack segmenter on labelled photos, generated cracks and look-alikes."""
    from crackfleet.pipelines.train import train_segmenter as run
    from crackfleet.settings import load_settings
    from crackfleet.training.segmenter.evaluate import compare_segmenters

    settings = load_settings(config, cluster={"address": address})
    run(labels, out, settings, clutter or (), _show_epoch, start)
    if both := compare_segmenters(labels, out, settings):
        figures = [name for name, value in both["new"].items() if isinstance(value, float)]
        rows = [[name, *(output.number(own[name], 3) for own in both.values())] for name in figures]
        output.say_table([f"on {both['new']['images']} held-out photos", *both], rows)
    else:
        say("No photo was held out, so the new model cannot be compared with the one in use.")
    say(f"Wrote the bundle to {out}. To use it, set detection.model to that in the settings.")


@train.command("fusion")
def train_fusion(
    shards: Annotated[str, typer.Argument(metavar="SHARDS", help="The --out of `prepare`.")],
    out: BundleOut,
    start: Start = None,
    preset: Preset = None,
    workers: Annotated[
        int | None, typer.Option(min=1, help="By default one a GPU, or one in all.")
    ] = None,
    address: Address = None,
    config: Config = None,
) -> None:
    """Train the fusion model on shards of windows and graphs."""
    from crackfleet.pipelines.train import train_fusion as run
    from crackfleet.settings import load_settings

    cluster = {"address": address, "train_workers": workers}
    settings = load_settings(config, cluster=cluster, fusion={"preset": preset})
    metrics = run(shards, out, settings, start, _show_epoch).card.metrics
    say(f"Kept epoch {metrics['best_epoch']}. On its validation windows:")
    _show_states(metrics["validation"])
    say(f"Wrote the bundle to {out}. To use it, set fusion.model to that in the settings.")


@train.command("texture")
def train_texture(
    data: Annotated[list[str], typer.Argument(metavar="DATA...", help=DATA)],
    out: BundleOut,
    finds: Annotated[
        bool, typer.Option("--finds", help="Train the second look, which judges lines.")
    ] = False,
    clutter: Clutter = None,
    broken: Annotated[
        list[str] | None,
        typer.Option(metavar="INDEX.csv", help="Photos whose masks mark broken concrete."),
    ] = None,
    address: Address = None,
    config: Config = None,
) -> None:
    """Train the texture model: the second look, or LBP visual words, Apriori and MobileNetV3."""
    from crackfleet.pipelines.texture import train_texture as run
    from crackfleet.settings import load_settings

    settings = load_settings(config, cluster={"address": address})
    run(data, out, settings, clutter or (), finds, _show_epoch, broken or ())
    say(f"Wrote the bundle to {out}. To use it, set detection.texture to that in the settings.")


@evaluate.command("segmenter")
def evaluate_segmenter(
    index: Annotated[str, typer.Argument(metavar="INDEX.csv", help=LABELS)],
    model: Model = None,
    split: Annotated[Split | None, typer.Option(help="By default val and test.")] = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Centreline F1 against masks, and accuracy against photo labels."""
    from crackfleet.settings import load_settings
    from crackfleet.training.segmenter.evaluate import evaluate_segmenter as run

    metrics = run(index, load_settings(config, detection={"model": model}), split)
    if json:
        output.say_json(metrics)
    else:
        _show_figures(metrics)


@evaluate.command("fusion")
def evaluate_fusion(
    labels: Annotated[
        str, typer.Argument(metavar="LABELS.csv", help="Labelled clips, or the --out of `prepare`.")
    ],
    model: Model = None,
    split: Annotated[Split, typer.Option(help="Which clips to measure on.")] = "test",
    config: Config = None,
    json: Json = False,
) -> None:
    """Precision, recall and F1 of each state, beside the plain width measurement's."""
    from crackfleet.settings import load_settings
    from crackfleet.training.fusion.evaluate import evaluate_fusion as run

    metrics = run(labels, load_settings(config, fusion={"model": model}), split)
    for clip, fault in metrics["left_out"].items():
        output.complain(f"Left out {clip}: {fault}")
    if seen := metrics["clips_from_training_groups"]:
        output.complain(f"The model was trained on the groups of {seen} of these clips.")
    if json:
        output.say_json(metrics)
    else:
        _show_states(metrics)
        say(f"The width measurement alone has a macro F1 of {metrics['width']['macro_f1']:.3f}.")
    if metrics["left_out"]:
        raise typer.Exit(EXIT_FAULTS)


@evaluate.command("texture")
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
    if model:
        metrics = evaluate_bundle(data, model, settings.detection)
    else:
        metrics = run(data, settings, folds, _show_epoch)
    if json:
        output.say_json(metrics)
    else:
        _show_texture(metrics)


def _show_figures(metrics: dict[str, Any]) -> None:
    rows = [(name, f"{v:.3f}" if isinstance(v, float) else v) for name, v in metrics.items()]
    output.say_table(["metric", "value"], rows)


def _show_states(scores: dict[str, Any]) -> None:
    """Prints each state's precision, recall and F1 beside its row of the confusion matrix."""
    states, figures = scores["states"], ("precision", "recall", "f1")
    rows = [
        [state, *(output.number(own[name], 3) for name in figures), own["count"], *called]
        for (state, own), called in zip(states.items(), scores["confusion"], strict=True)
    ]
    output.say_table(["state", *figures, "count", *(f"as {state}" for state in states)], rows)
    say(f"Macro F1 {scores['macro_f1']:.3f}, accuracy {scores['accuracy']:.3f}.")


def _show_texture(metrics: dict[str, Any]) -> None:
    """Prints the figures, the confusion matrix and the learning curve averaged over the folds."""
    _show_figures({name: value for name, value in metrics.items() if not isinstance(value, list)})
    say()
    sound, cracked = metrics["confusion"]
    output.say_table(["", "as sound", "as cracked"], [["sound", *sound], ["cracked", *cracked]])
    if epochs := list(zip(*metrics.get("learning_curves", ()), strict=True)):
        names = list(epochs[0][0])
        means = [[sum(fold[n] for fold in folds) / len(folds) for n in names] for folds in epochs]
        say()
        output.say_table(names, [[f"{mean:.3g}" for mean in row] for row in means])


def _show_epoch(metrics: dict[str, Any]) -> None:
    figures = {name: value for name, value in metrics.items() if not isinstance(value, list)}
    output.complain("  ".join(f"{name} {value:.4g}" for name, value in figures.items()))
