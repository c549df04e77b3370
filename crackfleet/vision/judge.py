"""Judges how likely a whole find is a crack, from the network's answer, its shape and contrast.

The weights are fitted with the network, and lie in its bundle.
"""

import math
from collections.abc import Mapping

import cv2
import numpy as np

from crackfleet.geometry import inside, normals, vertices
from crackfleet.records import Crack

JUDGE = "judge.json"
# Before any fitting only the network counts, and its answer of 0.8 gives even odds.
UNFITTED = {"bias": -3.1, "network": 2.0}
PROFILES = 48  # at most, across the main branch
LONG_PX = 256  # training tiles show no longer cracks, so more length is no more evidence
_ACROSS = np.array([-4, -3, -2, -1.2, 0, 1.2, 2, 3, 4], np.float32)  # in half-widths plus 1.5 px


def evidence(grey: np.ndarray, crack: Crack) -> dict[str, float]:
    """Returns the features that the judge weighs, for an unjudged crack from `measure`."""
    (main, *others), (widths, *_) = vertices(crack)
    some = slice(None, None, math.ceil(len(main) / PROFILES))
    strides = normals(main)[some] * (crack.width_px / 2 + 1.5)
    spots = (main[some, None] + strides[:, None] * _ACROSS[:, None]).astype(np.float32)
    greys = cv2.remap(grey, spots, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    shown = inside(spots.reshape(-1, 2), grey.shape).reshape(greys.shape)
    # Past the photo's edge, a profile mirrors its other side.
    shades = np.log(np.where(shown, greys, greys[:, ::-1]) + 4.0)
    left, right = shades[:, :2].mean(axis=1), shades[:, -2:].mean(axis=1)
    relative = shades - ((left + right) / 2)[:, None]
    depth, means = -relative[:, 4], relative.mean(axis=0)
    contrast = max(float(depth.mean()), 0.01)
    seen = np.log(widths[np.isfinite(widths)] + 0.2)
    bends = np.hypot(*np.diff(main, 2, axis=0).T) if len(main) > 2 else np.zeros(1)
    step_px = max(float(np.hypot(*np.diff(main, axis=0).T).mean()), 1e-3)
    return {
        "network": -math.log(1.01 - crack.confidence),
        "length": math.log(min(crack.length_px, LONG_PX)),
        "slenderness": math.log(min(crack.length_px / (crack.width_px + 1), LONG_PX / 2)),
        "contrast": math.log(contrast),
        "step": min(abs(float((left - right).mean())) / contrast, 2),  # an edge, not a line
        "lit_side": min(abs(float(means[3] - means[5])) / contrast, 2),  # a ridge
        "clutter": math.log(float(relative[:, [0, 1, 2, 6, 7, 8]].std()) + 0.005),
        "unevenness": float(seen.std()) if len(seen) else 0.0,
        "gaps": 1 - len(seen) / len(widths),
        "wander": math.log(float(bends.mean()) / step_px + 0.01),
        "directness": float(np.hypot(*(main[-1] - main[0]))) / (step_px * (len(main) - 1)),
        "branches": min(len(others), 3),
    }


def probability(found: Mapping[str, float], weights: Mapping[str, float]) -> float:
    """Returns the probability of a crack by logistic regression. A missing weight counts as 0."""
    logit = weights["bias"] + sum(weights.get(name, 0) * value for name, value in found.items())
    return 1 / (1 + math.exp(-logit))
