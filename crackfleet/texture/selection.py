"""Selects words by Apriori on one image, whose regions are the transactions and words the items."""

import numpy as np
import pandas as pd
from mlxtend.frequent_patterns import apriori

from crackfleet.texture.patterns import CORNERS

REGION_REACH_PX = 45  # between the corners of a region's first and last patch, of 72 in all
_STARTS = np.linspace(0, CORNERS.max() - REGION_REACH_PX, 4)
_WITHIN = (CORNERS[..., None] >= _STARTS) & (CORNERS[..., None] <= _STARTS + REGION_REACH_PX)
# This (16, 250) mask marks the patches of each of 4 x 4 overlapping regions.
REGIONS = (_WITHIN[:, 0, :, None] & _WITHIN[:, 1, None, :]).reshape(len(CORNERS), -1).T


def transactions(patch_words: np.ndarray, words: int) -> np.ndarray:
    """Maps the patches' (250,) words to a (16, words) bool mask of the words in each region."""
    regions, patches = np.nonzero(REGIONS)
    holds = np.zeros((len(REGIONS), words), bool)
    holds[regions, patch_words[patches]] = True
    return holds


def selected(holds: np.ndarray, min_support: float) -> np.ndarray:
    """Returns a (words,) bool mask of the words that take part in an association rule.

    A rule's confidence is never below its support, so that threshold need not be checked. Every
    word of a frequent set is also in a frequent pair, so larger sets would add none; stopping at
    pairs keeps the cost at words² where every word is frequent, and not 2^words.
    """
    chosen = np.zeros(holds.shape[1], bool)
    present = np.flatnonzero(holds.any(axis=0))
    for members in apriori(pd.DataFrame(holds[:, present]), min_support, max_len=2)["itemsets"]:
        if len(members) == 2:
            chosen[present[list(members)]] = True
    return chosen
