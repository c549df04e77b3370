"""Scores the texture method by cross-validation, or scores a trained bundle."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold

from crackfleet.bundles import load_bundle
from crackfleet.errors import UsageError
from crackfleet.scoring.engine import ParallelMap
from crackfleet.scoring.models import DetectionModels
from crackfleet.storage import Where
from crackfleet.texture.classifier import TextureClassifier
from crackfleet.texture.look import load_texture_model
from crackfleet.texture.pretrained import read_pretrained
from crackfleet.texture.settings import TextureTraining
from crackfleet.training.labels import Labelled
from crackfleet.training.metrics import OnEpoch, binary_scores
from crackfleet.training.texture.classes import read_classes
from crackfleet.training.texture.data import Fold, chunks, load_examples, make_fold
from crackfleet.vision.settings import Detection

type Curve = list[dict[str, Any]]


def cross_validate(
    rows: Sequence[Labelled],
    settings: TextureTraining,
    folds: int = 10,
    parallel_map: ParallelMap = map,
    on_epoch: OnEpoch | None = None,
) -> dict[str, Any]:
    """Returns the scores of predicting each image once, by a model that saw none of its group."""
    splits = list(_splits(rows, folds, settings.seed))
    needs_weights = settings.pretrained and settings.classifier == "mobilenet"
    pretrained = read_pretrained(str(settings.pretrained)) if needs_weights else None
    data = load_examples(rows, settings.side_px, parallel_map)
    report = on_epoch or (lambda metrics: None)
    found, curves, selected = np.zeros(len(rows)), [], []
    for number, (train, held_out) in enumerate(splits, 1):
        fold = make_fold(data[train], data[held_out], settings, parallel_map)
        found[held_out], curve = _train_fold(number, fold, settings, pretrained, report)
        curves.append(curve)
        selected.append(fold.words_selected)
    right = (found > 0.5) == data.cracked
    return _scores(data.cracked, found) | {
        "folds": folds,
        "fold_accuracy": [float(right[held_out].mean()) for _, held_out in splits],
        "words": None if None in selected else settings.words,
        "words_selected": None if None in selected else float(np.mean(np.array(selected))),
        "learning_curves": curves,
    }


def evaluate_bundle(
    data: Where, model: Where, detection: Detection | None = None
) -> dict[str, Any]:
    """Scores a bundle on the rows that training does not use, or on all if there are no others.

    A second look judges lines, so it gives an image the answer for the segmenter's likeliest find.
    """
    bundle, rows = load_bundle("texture", model), read_classes(data)
    rows = [row for row in rows if row.split != "train"] or rows
    if not rows:
        raise UsageError(f"{data}: no image has a label")
    if isinstance(classifier := load_texture_model(bundle), TextureClassifier):
        own = load_examples(rows, classifier.side_px)
        return _scores(own.cracked, np.concatenate([*map(classifier, chunks(own.images))]))
    settings = (detection or Detection()).model_copy(update={"min_confidence": 0})
    detector = DetectionModels(
        settings, load_bundle("segmenter", settings.model), bundle
    ).detector()
    cracks = (detector(row.load()[0], row.colour) for row in rows)
    found = [max((crack.confidence for crack in own), default=0.0) for own in cracks]
    return _scores(np.array([row.cracked for row in rows]), np.array(found))


def _splits(
    rows: Sequence[Labelled], folds: int, seed: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    groups, cracked = [row.group for row in rows], [bool(row.cracked) for row in rows]
    for label, name in ((True, "cracked"), (False, "sound")):
        if (count := len({row.group for row in rows if row.cracked == label})) < folds:
            raise UsageError(f"{folds} folds need as many groups with {name} images, not {count}")
    return StratifiedGroupKFold(folds, shuffle=True, random_state=seed).split(rows, cracked, groups)


def _train_fold(
    number: int, fold: Fold, settings: TextureTraining, pretrained: bytes | None, on_epoch: OnEpoch
) -> tuple[np.ndarray, Curve]:
    if settings.classifier == "boosting":
        trees = HistGradientBoostingClassifier(random_state=settings.seed)
        trees.fit(fold.train.words, fold.train.cracked)
        return trees.predict_proba(fold.held_out.words)[:, 1], []
    from crackfleet.training.loop import fit
    from crackfleet.training.texture.task import TextureTask
    from crackfleet.training.worker import lone_worker

    worker = lone_worker()
    task = TextureTask(fold.train, fold.held_out, settings, pretrained, worker)
    history = fit(task, worker, lambda metrics, save: on_epoch({"fold": number} | metrics)).history
    return task.probabilities, history


def _scores(cracked: np.ndarray, probabilities: np.ndarray) -> dict[str, Any]:
    area = float(roc_auc_score(cracked, probabilities)) if len(set(cracked)) == 2 else None
    return {"images": len(cracked), **binary_scores(cracked, probabilities > 0.5), "roc_auc": area}
