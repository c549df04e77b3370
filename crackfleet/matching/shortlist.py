"""Picks the pairs of a bridge's photos that are worth registering, at a cost linear in the photos.

Corners of the same spot have descriptors that differ in few bits, so now and then a whole slice of
them is equal. Sorting all corners by a slice brings those together, and each vouches for its pair.
"""

import math
from collections.abc import Sequence

import numpy as np

from crackfleet.matching.descriptors import corners_of
from crackfleet.records import SurfaceDescriptor

ALL_PAIRS_UP_TO = 12  # photos
SLICES = 15  # of four bytes each, overlapping by two
NEIGHBOURS = 3  # in the sorted order
MAX_BITS_APART = 42
MIN_VOTES = 2
MIN_SHARE = 0.1  # of the votes of the photo's best pair in that inspection; fewer are mostly chance
PER_INSPECTION = 4  # pairs for each photo


def shortlist(
    surfaces: Sequence[SurfaceDescriptor], inspections: Sequence[int]
) -> set[tuple[int, int]]:
    """Returns the pairs worth registering, as indices into `surfaces` with the lower first.

    `inspections` gives the number of each surface descriptor's inspection.
    """
    if len(surfaces) <= ALL_PAIRS_UP_TO:
        return {(first, second) for second in range(len(surfaces)) for first in range(second)}
    pairs, votes = np.unique(_votes(surfaces), return_counts=True)
    pairs, votes = pairs[votes >= MIN_VOTES], votes[votes >= MIN_VOTES]
    low, high = np.divmod(pairs, len(surfaces))
    own, other = np.concatenate([low, high]), np.concatenate([high, low])
    group = own * (max(inspections) + 1) + np.asarray(inspections)[other]
    order = np.lexsort([other, -np.tile(votes, 2), group])
    firsts, counts = np.searchsorted(group[order], group[order]), np.tile(votes, 2)[order]
    ranks = np.arange(len(order)) - firsts
    kept = (ranks < PER_INSPECTION) & (counts >= MIN_SHARE * counts[firsts])
    best = order[kept] % max(len(pairs), 1)
    return set(zip(low[best].tolist(), high[best].tolist(), strict=True))


def _votes(surfaces: Sequence[SurfaceDescriptor]) -> np.ndarray:
    """Returns `first * len(surfaces) + second` of the photos of each two corners that are alike."""
    parts = [corners_of(surface).bits for surface in surfaces]
    descriptors = np.concatenate(parts)
    photos = np.repeat(np.arange(len(surfaces), dtype=np.int32), [len(part) for part in parts])
    count, words = len(descriptors), descriptors.view(np.uint64)
    # Longer slices for more corners keep the chance meetings of each corner the same.
    bits = min(math.ceil(math.log2(count + 2)) + 2, 32)
    found = [np.empty(0, np.int64)]
    for first in range(0, 2 * SLICES if count else 0, 2):
        keys = np.ascontiguousarray(descriptors[:, first : first + 4]).view("<u4")[:, 0]
        high_half = keys.astype(np.uint64) >> (32 - bits) << 32
        packed = np.sort(high_half | np.arange(count, dtype=np.uint64))
        rows, keys = packed.view("<u4").reshape(-1, 2).T
        for step in range(1, NEIGHBOURS + 1):
            met = np.flatnonzero(keys[step:] == keys[:-step])
            one, other = rows[met], rows[met + step]
            apart = sum(np.bitwise_count(w[one] ^ w[other]).astype(np.int16) for w in words.T)
            alike = (apart <= MAX_BITS_APART) & (photos[one] != photos[other])
            found.append(one[alike].astype(np.int64) * count + other[alike])
    one, other = np.divmod(np.unique(np.concatenate(found)), max(count, 1))
    return photos[one].astype(np.int64) * len(surfaces) + photos[other]
