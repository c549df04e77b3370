"""Fits the weights of `vision.judge` to a trained network's own finds."""

import json
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from crackfleet.bundles import Bundle, make_bundle
from crackfleet.training.labels import Labelled
from crackfleet.training.segmenter.finds import labelled_finds
from crackfleet.vision.detector import Detector
from crackfleet.vision.judge import JUDGE, UNFITTED, evidence
from crackfleet.vision.settings import Detection

MOST_PHOTOS = 20_000
# A pull holds the weights to where they start. A few labelled photos, which may show no
# mistake at all, must not undo what a fine-tuned model had learned from thousands.
FIRST_PULL, FINE_TUNING_PULL = 1.0, 50.0


def with_fitted_judge(
    bundle: Bundle, rows: Sequence[Labelled], start: Bundle | None = None
) -> Bundle:
    """Returns the bundle with a judge that is fitted to its finds in the training rows."""
    prior = json.loads(start.files[JUDGE]) if start else UNFITTED
    detector = Detector(_with_judge(bundle, prior), Detection())
    rows = [row for row in rows if row.split == "train"]
    finds = labelled_finds(detector, rows[:: len(rows) // MOST_PHOTOS + 1])
    examples = [(evidence(grey, crack), is_crack) for grey, crack, is_crack in finds]
    pull = FINE_TUNING_PULL if start else FIRST_PULL
    return _with_judge(bundle, fit_weights(examples, prior, pull))


def fit_weights(
    examples: Sequence[tuple[Mapping[str, float], bool]], prior: Mapping[str, float], pull: float
) -> Mapping[str, float]:
    """Fits a logistic regression with a normal prior. One class alone leaves the prior as it is."""
    right = np.array([is_crack for _, is_crack in examples], float)
    if len(set(right)) < 2:
        return prior
    names = ["bias", *examples[0][0]]
    terms = np.array([[1, *found.values()] for found, _ in examples])
    first = np.array([prior.get(name, 0.0) for name in names])

    def cost(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits, away = terms @ weights, weights - first
        loss = np.logaddexp(0, logits).sum() - right @ logits + pull * away @ away / 2
        return loss, terms.T @ (expit(logits) - right) + pull * away

    return dict(zip(names, minimize(cost, first, jac=True).x.round(4).tolist(), strict=True))


def _with_judge(bundle: Bundle, weights: Mapping[str, float]) -> Bundle:
    files, card = bundle.files | {JUDGE: json.dumps(weights, indent=1).encode()}, bundle.card
    return make_bundle(card.kind, files, card.settings, card.metrics, card.credits)
