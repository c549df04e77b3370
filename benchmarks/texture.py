"""The forms of the texture method: `python -m benchmarks.texture DATA [SET [FORM...]]`."""

import sys
import timeit
from pathlib import Path
from typing import Any

import numpy as np
from skimage.feature import local_binary_pattern

from crackfleet.texture.patterns import CODES, CORNERS, PATCH_PX, patch_histograms
from crackfleet.texture.settings import TextureTraining
from crackfleet.training.texture.classes import read_classes
from crackfleet.training.texture.evaluate import cross_validate

FOLDS, EPOCHS = 3, 2
_TREES = {"inputs": "words", "classifier": "boosting"}
FORMS: dict[str, dict[str, Any]] = {
    **{f"words-{k}": _TREES | {"words": k, "min_support": None} for k in (50, 100, 200, 300)},
    **{f"apriori-{k}": _TREES | {"words": k} for k in (50, 100, 200, 300)},
    "paper": {"inputs": "words"},
    "image": {"inputs": "image"},
    "both": {"inputs": "both"},
    "image-192": {"inputs": "image", "side_px": 192},
}


def patch_by_patch(image: np.ndarray) -> list[np.ndarray]:
    patches = (image[y : y + PATCH_PX + 2, x : x + PATCH_PX + 2] for y, x in CORNERS)
    codes = (local_binary_pattern(patch, 8, 1)[1:-1, 1:-1].astype(int) for patch in patches)
    return [np.bincount(own.ravel(), minlength=CODES) for own in codes]


def extraction() -> None:
    images = np.random.default_rng(0).integers(256, size=(20, 100, 100), dtype=np.uint8)
    ours, theirs = (
        min(timeit.repeat(work, number=1, repeat=5)) / len(images) * 1000
        for work in (lambda: patch_histograms(images), lambda: [*map(patch_by_patch, images)])
    )
    print(f"LBP: {ours:.2f} ms an image; scikit-image {theirs:.1f} ms; {theirs / ours:.0f} times")


def main(data: str, only: str | None = None, *forms: str) -> None:
    for name in [only] if only else ["ccic", "sdnet-deck"]:
        rows = read_classes(Path(data, name))
        for form in forms or FORMS:
            found = cross_validate(rows, TextureTraining(**FORMS[form], epochs=EPOCHS), FOLDS)
            figures = ("accuracy", "balanced_accuracy", "roc_auc", "words_selected")
            print(name, form, *(f"{k} {found[k]:.4f}" for k in figures if found[k]), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
