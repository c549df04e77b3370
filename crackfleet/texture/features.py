"""Wraps the texture model's feature steps as scikit-learn transformers."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.cluster import MiniBatchKMeans
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from crackfleet.texture.images import squares
from crackfleet.texture.patterns import CODES, patch_histograms
from crackfleet.texture.selection import selected, transactions

VOCABULARY_PATCHES = 30_000  # a hundred a word at the largest published size


class VisualWords(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Maps (n, 250, 256) histograms to the (n, 250) nearest of `words` k-means centres.

    Distances are between the roots of the counts, so that the commonest codes do not decide alone.
    """

    def __init__(self, words: int = 100, seed: int = 0) -> None:
        self.words, self.seed = words, seed

    def fit(self, histograms: np.ndarray, labels: Any = None) -> Self:
        patches = histograms.reshape(-1, CODES)
        some = np.random.default_rng(self.seed).permutation(len(patches))[:VOCABULARY_PATCHES]
        means = MiniBatchKMeans(self.words, batch_size=2048, random_state=self.seed)
        self.centres_ = means.fit(np.sqrt(patches[some], dtype=np.float32)).cluster_centers_
        return self

    def transform(self, histograms: np.ndarray) -> np.ndarray:
        half_squares = (self.centres_**2).sum(axis=1) / 2
        nearness = (np.sqrt(own, dtype=np.float32) @ self.centres_.T for own in histograms)
        return np.array([(own - half_squares).argmax(axis=1) for own in nearness])


class WordHistogram(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Maps (n, 250) words to (n, words) shares. Those that Apriori does not select become NaN."""

    def __init__(self, words: int = 100, min_support: float | None = 0.9) -> None:
        self.words, self.min_support = words, min_support

    def fit(self, patch_words: np.ndarray, labels: Any = None) -> Self:
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def transform(self, patch_words: np.ndarray) -> np.ndarray:
        shares = np.empty((len(patch_words), self.words), np.float32)
        for own, out in zip(patch_words, shares, strict=True):
            out[:] = np.bincount(own, minlength=self.words) / len(own)
            if self.min_support:
                out[~selected(transactions(own, self.words), self.min_support)] = np.nan
        return shares


def word_features(words: int = 100, min_support: float | None = 0.9, seed: int = 0) -> Pipeline:
    """Returns the pipeline from images of any size to (n, words) shares. No step sees a label."""
    steps = [
        ("squares", FunctionTransformer(squares)),
        ("patterns", FunctionTransformer(patch_histograms)),
        ("words", VisualWords(words, seed)),
        ("histogram", WordHistogram(words, min_support)),
        ("imputer", SimpleImputer(keep_empty_features=True)),
    ]
    return Pipeline(steps)


def fitted_values(features: Pipeline) -> dict[str, np.ndarray]:
    """Returns the arrays that a bundle must store to restore a fitted pipeline."""
    return {"centres": features["words"].centres_, "means": features["imputer"].statistics_}


def restored(values: dict[str, np.ndarray], min_support: float | None) -> Pipeline:
    """Rebuilds a fitted pipeline from the arrays of `fitted_values`."""
    features = word_features(len(values["centres"]), min_support)
    features["words"].centres_ = values["centres"]
    features["imputer"].fit(values["means"][None].astype(np.float32))
    return features
