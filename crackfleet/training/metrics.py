"""Scores found centrelines against masks and photo labels, and states against the true ones."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from crackfleet.geometry import branches
from crackfleet.states import RATED
from crackfleet.vision.thinning import skeleton

type OnEpoch = Callable[[dict[str, Any]], None]  # takes the metrics of each finished epoch

TOLERANCE_PX, LARGE_TOLERANCE_PX = 4, 8
LARGE_PIXELS = 2_000_000
MIN_CRACKED_PX = 20  # of centreline, for a photo or tile to count as cracked


def draw_centrelines(centrelines: Iterable[bytes], shape: tuple[int, ...]) -> np.ndarray:
    """Returns a (height, width) uint8 image of these WKB centrelines, one pixel wide."""
    canvas = np.zeros(shape, np.uint8)
    for centreline in centrelines:
        lines = [line.round().astype(np.int32) for line in branches(centreline)]
        cv2.polylines(canvas, lines, False, 1)
    return canvas


def share_on_mask(centreline: bytes, mask: np.ndarray) -> float:
    """Returns the share of a centreline's points that lie within the tolerance of the mask."""
    x, y = np.concatenate(branches(centreline)).round().astype(int).T
    return float(np.mean(_distance_to(mask > 0)[y, x] <= TOLERANCE_PX))


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


@dataclass
class CentrelineScore:
    """Counts right and recalled centreline pixels, pooled over a set of photos."""

    found: int = 0
    right: int = 0
    true: int = 0
    recalled: int = 0

    def add(self, found: np.ndarray, mask: np.ndarray) -> None:
        """Counts one photo's found centrelines against its mask.

        A found pixel is right within the tolerance of the mask. A pixel of the mask's skeleton is
        recalled when a found pixel lies within the tolerance plus its half-width.
        """
        tolerance = LARGE_TOLERANCE_PX if mask.size >= LARGE_PIXELS else TOLERANCE_PX
        spine = tuple(skeleton(mask).T)
        reach = tolerance + _distance_to(mask == 0)[spine]
        self.found += int(np.count_nonzero(found))
        self.right += int(np.count_nonzero(_distance_to(mask > 0)[found > 0] <= tolerance))
        self.true += len(spine[0])
        self.recalled += int(np.count_nonzero(_distance_to(found > 0)[spine] <= reach))

    def summary(self) -> dict[str, float | None]:
        precision, recall = _share(self.right, self.found), _share(self.recalled, self.true)
        both = (precision or 0) + (recall or 0)
        f1 = 2 * (precision or 0) * (recall or 0) / both if both else 0.0
        return {
            "centreline_f1": f1 if self.true else None,
            "centreline_precision": precision,
            "centreline_recall": recall,
        }


@dataclass
class LabelScore:
    """Counts right and wrong calls on photos or tiles that are labelled cracked or sound."""

    hits: int = 0
    misses: int = 0
    alarms: int = 0
    clears: int = 0

    def add(self, found: np.ndarray, cracked: bool) -> None:
        flagged = bool(np.count_nonzero(found) >= MIN_CRACKED_PX)
        self.hits += flagged and cracked
        self.misses += cracked and not flagged
        self.alarms += flagged and not cracked
        self.clears += not (flagged or cracked)

    def summary(self) -> dict[str, float | None]:
        wrong = self.misses + self.alarms
        return {
            "accuracy": _share(self.hits + self.clears, self.hits + self.clears + wrong),
            "f1": _share(2 * self.hits, 2 * self.hits + wrong),
            "cracked_found": _share(self.hits, self.hits + self.misses),
            "sound_flagged": _share(self.alarms, self.alarms + self.clears),
        }


def binary_scores(cracked: np.ndarray, called: np.ndarray) -> dict[str, Any]:
    """Scores calls against labels. `confusion` has the sound first, and a row for each label."""
    clears, alarms, misses, hits = np.bincount(2 * cracked + called, minlength=4).tolist()
    recall, specificity = _share(hits, hits + misses), _share(clears, clears + alarms)
    balanced = None if recall is None or specificity is None else (recall + specificity) / 2
    return {
        "accuracy": (hits + clears) / len(cracked),
        "error_rate": (misses + alarms) / len(cracked),
        "balanced_accuracy": balanced,
        "precision": _share(hits, hits + alarms),
        "recall": recall,
        "specificity": specificity,
        "f1": _share(2 * hits, 2 * hits + misses + alarms),
        "confusion": [[clears, alarms], [misses, hits]],
    }


def state_scores(confusion: np.ndarray) -> dict[str, Any]:
    """Scores counts that have a row for each true state and a column for each predicted one.

    A fifth column may count samples that were given no state. The macro F1 is over the states
    that occur or are predicted.
    """
    states = {}
    for index, state in enumerate(RATED):
        right, true = int(confusion[index, index]), int(confusion[index].sum())
        called = int(confusion[:, index].sum())
        states[state.value] = {
            "precision": _share(right, called),
            "recall": _share(right, true),
            "f1": _share(2 * right, true + called),
            "count": true,
        }
    return {
        "macro_f1": float(np.mean([own["f1"] for own in states.values() if own["f1"] is not None])),
        "accuracy": float(np.trace(confusion) / confusion.sum()),
        "states": states,
        "confusion": confusion.tolist(),
    }


def _distance_to(pixels: np.ndarray) -> np.ndarray:
    return cv2.distanceTransform((~pixels).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
