"""Splits clips 7:2:1, stratified by state and with each group on one side."""

import hashlib
from collections.abc import Sequence

import numpy as np

from crackfleet.states import RATED, State

SHARES = {"train": 0.7, "val": 0.2, "test": 0.1}


def split_groups(samples: Sequence[tuple[str, State, str]], seed: int) -> dict[str, str]:
    """Returns each group's split, given each sample's group, state and stated split (or "").

    The largest groups go first, each to the split that most lacks its states. The order of the
    samples makes no difference.
    """
    counts: dict[str, np.ndarray] = {}
    for group, state, _ in samples:
        counts.setdefault(group, np.zeros(len(RATED)))[RATED.index(state)] += 1
    splits = {group: split for group, _, split in samples if split}
    names, total = list(SHARES), sum(counts.values())
    lacking = np.outer(list(SHARES.values()), total)
    for group, split in splits.items():
        lacking[names.index(split)] -= counts[group]
    hashes = {group: hashlib.sha256(f"{seed}/{group}".encode()).digest() for group in counts}
    free = sorted(counts.keys() - splits, key=lambda group: (-counts[group].sum(), hashes[group]))
    empty = [name for name in names if name not in splits.values()]
    for left, group in zip(range(len(free), 0, -1), free, strict=True):
        need = lacking @ (counts[group] / np.maximum(total, 1))
        splits[group] = empty[0] if left <= len(empty) else names[int(np.argmax(need))]
        empty = [name for name in empty if name != splits[group]]
        lacking[names.index(splits[group])] -= counts[group]
    return splits
