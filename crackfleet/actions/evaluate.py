"""The segmenter's scores on labelled photos, by the same path that `score` takes."""

from typing import Any

from crackfleet.actions.detectors import load_finder
from crackfleet.actions.settings import Settings
from crackfleet.errors import UsageError
from crackfleet.storage import Where
from crackfleet.training.labels import read_index
from crackfleet.training.metrics import CentrelineScore, LabelScore, draw_centrelines


def evaluate_segmenter(
    index: Where, settings: Settings | None = None, split: str | None = None
) -> dict[str, Any]:
    """`split` is train, val, test or all. By default, every row that training does not use."""
    detection = (settings or Settings()).detection
    splits = {None: ("val", "test"), "all": ("train", "val", "test")}.get(split, (split,))
    rows = [row for row in read_index(index) if row.split in splits]
    if not rows:
        raise UsageError(f"{index}: no row is in {' or '.join(map(str, splits))}; try --split all")
    finder = load_finder(detection)
    detector = finder.detector()
    lines, labels, clear = CentrelineScore(), LabelScore(), 0
    for row in rows:
        grey, mask = row.load()
        cracks = detector(grey)
        found = draw_centrelines((crack.centreline for crack in cracks), grey.shape)
        clear += not cracks
        if mask is not None:
            lines.add(found, mask)
        if row.cracked is not None or mask is not None:
            labels.add(found, bool(row.cracked or (mask is not None and mask.any())))
    return {
        "model_version": finder.version,
        "images": len(rows),
        "masks": sum(row.mask is not None for row in rows),
        **lines.summary(),
        **labels.summary(),
        "no_crack_share": clear / len(rows),
    }
