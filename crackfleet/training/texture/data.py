"""Makes the images and words that the texture model learns from, a chunk at a time."""

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any, Self

import numpy as np

from crackfleet.scoring.engine import ParallelMap
from crackfleet.texture.images import altered, squares
from crackfleet.texture.settings import TextureTraining
from crackfleet.training.labels import Labelled

CHUNK = 128  # images
VOCABULARY_IMAGES = 400


@dataclass(frozen=True)
class Examples:
    """Examples are square images with their labels and their shares of each visual word."""

    images: np.ndarray  # (n, side, side) uint8
    cracked: np.ndarray  # (n,) bool
    words: np.ndarray  # (n, words) float32; it has no columns until `make_fold` adds them

    def __len__(self) -> int:
        return len(self.cracked)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return type(self)(self.images[rows], self.cracked[rows], self.words[rows])

    def encode(self) -> bytes:
        buffer = io.BytesIO()
        np.savez(buffer, *(getattr(self, own.name) for own in fields(self)))
        return buffer.getvalue()

    @classmethod
    def decode(cls, data: bytes) -> Self:
        return cls(*np.load(io.BytesIO(data)).values())


@dataclass(frozen=True)
class Fold:
    """A fold holds training and held-out examples, and the vocabulary fitted to the former."""

    train: Examples
    held_out: Examples
    vocabulary: dict[str, np.ndarray] | None = None
    words_selected: float | None = None  # in a training image, on average


def examples(images: np.ndarray, cracked: Sequence[bool | None] | np.ndarray) -> Examples:
    """Wraps images and their labels as examples that have no words yet."""
    return Examples(images, np.array(cracked, bool), np.zeros((len(images), 0), np.float32))


def joined(parts: Iterable[Examples]) -> Examples:
    columns = zip(*((part.images, part.cracked, part.words) for part in parts), strict=True)
    return Examples(*map(np.concatenate, columns))


def chunks(items: Any) -> list[Any]:
    return [items[first : first + CHUNK] for first in range(0, len(items), CHUNK)]


def load_examples(
    rows: Sequence[Labelled], side_px: int, parallel_map: ParallelMap = map
) -> Examples:
    return joined(parallel_map(partial(_load, side_px), chunks(rows)))


def _load(side_px: int, rows: Sequence[Labelled]) -> Examples:
    images = squares((replace(row, mask=None).load()[0] for row in rows), side_px)
    return examples(images, [row.cracked for row in rows])


def make_fold(
    train: Examples, held_out: Examples, settings: TextureTraining, parallel_map: ParallelMap = map
) -> Fold:
    """Adds altered copies of the training images, and every image's words.

    The vocabulary and the means come from `train` alone, and without its labels.
    """
    rng = np.random.default_rng(settings.seed)
    copies = [replace(train, images=altered(rng, train.images)) for _ in range(settings.copies)]
    train = joined([train, *copies])
    if settings.inputs == "image":
        return Fold(train, held_out)
    from crackfleet.texture.features import fitted_values, word_features

    features = word_features(settings.words, settings.min_support, settings.seed)
    features[:3].fit(train.images[rng.permutation(len(train))[:VOCABULARY_IMAGES]])
    pieces = chunks(train.images) + chunks(held_out.images)
    shares = np.concatenate(list(parallel_map(features[:-1].transform, pieces)))
    words = features["imputer"].fit(shares[: len(train)]).transform(shares)
    return Fold(
        replace(train, words=words[: len(train)]),
        replace(held_out, words=words[len(train) :]),
        fitted_values(features),
        float(np.count_nonzero(shares[: len(train)] > 0) / len(train)),
    )
