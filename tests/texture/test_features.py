import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays
from mlxtend.frequent_patterns import apriori, association_rules
from pandas import DataFrame
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from crackfleet.texture import selection
from crackfleet.texture.features import fitted_values, restored, word_features
from crackfleet.texture.patterns import CORNERS, PATCH_PX, codes, patch_histograms
from tests.texture.tiles import tiles

CLOCKWISE = [(-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1)]


def published_code(image, row, column):
    """Eq. 1 and 2."""
    differences = [int(image[row + d, column + a]) - int(image[row, column]) for d, a in CLOCKWISE]
    return sum((1 if value >= 0 else 0) * 2 ** (i - 1) for i, value in enumerate(differences, 1))


@given(arrays(np.uint8, (5, 6)))
def test_codes_are_the_published_ones(image):
    expected = [[published_code(image, row, column) for column in range(1, 5)] for row in (1, 2, 3)]
    assert codes(image[None])[0].tolist() == expected


def test_250_patches_cover_the_image_and_count_their_own_codes():
    image = np.random.default_rng(0).integers(256, size=(100, 100), dtype=np.uint8)
    (histograms,) = patch_histograms(image[None])
    assert (len(CORNERS), CORNERS.min(), CORNERS.max() + PATCH_PX) == (250, 0, 98)
    for number in (0, 77, 249):
        down, across = (range(first + 1, first + 1 + PATCH_PX) for first in CORNERS[number])
        own = [published_code(image, row, column) for row in down for column in across]
        assert histograms[number].tolist() == np.bincount(own, minlength=256).tolist()


@pytest.mark.parametrize("seed", range(5))
def test_pairs_select_the_words_of_all_association_rules(seed):
    holds = np.random.default_rng(seed).random((16, 9)) < 0.93
    rules = association_rules(apriori(DataFrame(holds), 0.9), min_threshold=0.9)
    words = set().union(*rules["antecedents"], *rules["consequents"])
    assert set(np.flatnonzero(selection.selected(holds, 0.9))) == words


def test_apriori_is_bounded_when_every_word_is_frequent():
    tracemalloc.start()
    chosen = selection.selected(np.ones((16, 300), bool), 0.9)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert chosen.all()
    assert peak < 50e6


def test_the_steps_work_in_a_pipeline_and_survive_saving():
    images, cracked = tiles(40)
    model = make_pipeline(word_features(20, None), StandardScaler(), LogisticRegression())
    assert cross_val_score(model, images, cracked, cv=2).mean() > 0.7
    features = word_features(20).fit(images)
    others = [np.full((30, 200, 3), 128, np.uint8), images[0]]  # flat, in colour and of any size
    words = restored(fitted_values(features), 0.9).transform(others)
    assert np.isfinite(words).all()
    np.testing.assert_allclose(words, features.transform(others), rtol=1e-6)
