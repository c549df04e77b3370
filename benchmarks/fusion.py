"""The fusion model on generated 640 x 480 clips over surfaces that no model has seen.

    python -m benchmarks.fusion DATA WORK            the shipped model
    python -m benchmarks.fusion DATA WORK SHARDS     also trains and scores the ablations

What is already in WORK is reused.
"""

import subprocess
import sys
from itertools import combinations, product
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from benchmarks.decks import ACROSS, DOWN, TILE_PX, decks, jpeg, place
from crackfleet.pipelines.prepare import prepare
from crackfleet.settings import Settings
from crackfleet.states import RATED, Limits
from crackfleet.storage import Location, locate
from crackfleet.synthetic.scenes import Scene
from crackfleet.training.fusion.clips import LabelledClip
from crackfleet.training.fusion.evaluate import evaluate_fusion

CLIPS, SEED = 400, 1_000_003  # for each condition
CONDITIONS = {"plain": (False, False), "changed light": (True, False), "occlusion": (False, True)}
BRANCHES = ("graph", "rgb", "depth")
ABLATIONS: dict[str, dict[str, Any]] = {
    "+".join(on): {"branches": list(on)}
    for count in (3, 2, 1)
    for on in combinations(BRANCHES, count)
} | {"no mapping layer": {"mapped_features": None}}
ABLATION_RECIPE = {"epochs": 3, "augment": False}  # eight full trainings would take hours
BLOCK = (3, 3)  # tiles


def surfaces(data: Path, folder: Location) -> list[Location]:
    """Blocks of the validation decks in which no tile is labelled as cracked."""
    files = []
    for deck in decks(data, "val"):
        cracked = np.zeros(deck.rgb.shape[:2], bool)
        for tile in deck.tiles:
            cracked[place(tile)] = tile.cracked
        for row, column in product(range(DOWN // BLOCK[0]), range(ACROSS // BLOCK[1])):
            top, left = row * BLOCK[0] * TILE_PX, column * BLOCK[1] * TILE_PX
            at = np.s_[top : top + BLOCK[0] * TILE_PX, left : left + BLOCK[1] * TILE_PX]
            if not cracked[at].any():
                files.append(folder / f"{deck.name}-{row}-{column}.jpg")
                files[-1].write(jpeg(deck.rgb[at]))
    return files


def make_sets(data: Path, work: Path) -> None:
    """The same scenes under each condition."""
    photos, rng = surfaces(data, locate(work) / "surfaces"), np.random.default_rng(SEED)
    picks = rng.integers(len(photos), size=CLIPS)
    for name, (light, occlusion) in CONDITIONS.items():
        scenes = [
            Scene((SEED, n), RATED[n % 4], Limits().reinforced, (480, 640), 16, light, occlusion)
            for n in range(CLIPS)
        ]
        clips = [
            LabelledClip(
                str(n), scene.state, photos[pick].name.split("-")[0], "test", scene, photos[pick]
            )
            for n, (scene, pick) in enumerate(zip(scenes, picks, strict=True))
        ]
        if not (work / name / "shards.json").exists():
            prepare(clips, work / name)


def train(name: str, shards: str, work: Path) -> None:
    if not (work / name / "bundle.json").exists():
        stated = {"architecture": ABLATIONS[name], "recipe": ABLATION_RECIPE}
        (config := work / f"{name}.yaml").write_text(yaml.safe_dump({"fusion": stated}))
        command = ["train", "fusion", shards, "--out", str(work / name), "--config", str(config)]
        subprocess.run(
            [sys.executable, "-m", "crackfleet", *command], check=True, stdout=sys.stderr
        )


def main(data: Path, work: Path, shards: str | None = None) -> None:
    make_sets(data, work)
    models: dict[str, str | None] = {"shipped": None}
    if shards:
        for name in ABLATIONS:
            train(name, shards, work)
        models |= {name: str(work / name) for name in ABLATIONS}
    print("| macro F1 |", " | ".join(CONDITIONS), "|")
    for name, model in models.items():
        settings = Settings.model_validate({"fusion": {"model": model}})
        scores = [evaluate_fusion(work / condition, settings) for condition in CONDITIONS]
        if model is None:
            print("| width |", " | ".join(f"{own['width']['macro_f1']:.3f}" for own in scores), "|")
            print(
                [(own["confusion"], own["width"]["confusion"]) for own in scores], file=sys.stderr
            )
        print(f"| {name} |", " | ".join(f"{own['macro_f1']:.3f}" for own in scores), "|")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
