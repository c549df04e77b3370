"""Turns grey pixels into measured cracks with a loaded segmenter."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
import shapely

from crackfleet.bundles import Bundle
from crackfleet.records import SHARP_FINEST_PX, Crack, Quality
from crackfleet.vision.centrelines import trace
from crackfleet.vision.contrast import BLOCK_PX
from crackfleet.vision.judge import JUDGE, evidence, probability
from crackfleet.vision.measure import measure
from crackfleet.vision.quality import assess
from crackfleet.vision.runtimes import choose_runtime
from crackfleet.vision.segment import segment
from crackfleet.vision.settings import Detection

EDGE_BLOCKS = 12  # near the edge the network has seen too little to be sure of anything
BLUR_ERROR, MOST_BLUR_PX = 0.5, 12  # a width's added error for each pixel that blur hides
REJECTED_LINE_PX = 2  # a rejected line is simplified to within this distance
# A second opinion returns the cracks of a photo with their `texture_probability` added.
type SecondOpinion = Callable[[np.ndarray, Sequence[Crack]], list[Crack]]


class Examined(NamedTuple):
    """This is everything that the detector reports on one photo."""

    cracks: tuple[Crack, ...]
    rejected_lines: bytes  # a WKB MultiLineString of the finds that are not cracks, or empty
    quality: Quality


class Detector:
    """A detector finds, measures and judges the cracks in grey photos."""

    def __init__(
        self,
        bundle: Bundle,
        settings: Detection,
        threads: int = 1,
        gpu: bool = False,
        review: SecondOpinion | None = None,
    ) -> None:
        self.runtime = choose_runtime(bundle, threads, gpu)
        self._settings, self._review = settings, review
        self._judge = json.loads(bundle.files[JUDGE])

    def __call__(self, grey: np.ndarray) -> tuple[Crack, ...]:
        """Returns the cracks in a (height, width) uint8 photo, widest first."""
        return self.cracks(grey, self.logits(grey))

    def examine(self, grey: np.ndarray) -> Examined:
        """Returns the cracks, rejected lines and quality. Poor quality widens the width errors."""
        cracks, rejected = self._split_finds(grey, self.logits(grey))
        quality = assess(grey)
        extra_px = BLUR_ERROR * (min(quality.finest_px, MOST_BLUR_PX) - SHARP_FINEST_PX)
        wider = (replace(c, width_error_px=math.hypot(c.width_error_px, extra_px)) for c in cracks)
        lines = shapely.get_parts(shapely.from_wkb([crack.centreline for crack in rejected]))
        simplified = shapely.simplify(lines, REJECTED_LINE_PX)
        rejected_lines = shapely.multilinestrings(simplified).wkb if rejected else b""
        return Examined(tuple(wider), rejected_lines, quality)

    def logits(self, grey: np.ndarray) -> np.ndarray:
        return segment(grey, self.runtime)

    def finds(self, grey: np.ndarray, logits: np.ndarray) -> list[Crack]:
        """Returns the candidate cracks, measured but not yet judged."""
        return measure(grey, trace(logits, self._settings), self._settings.min_length_px)

    def cracks(self, grey: np.ndarray, logits: np.ndarray) -> tuple[Crack, ...]:
        """Returns the finds that are judged to be cracks, widest first."""
        return self._split_finds(grey, logits)[0]

    def _split_finds(
        self, grey: np.ndarray, logits: np.ndarray
    ) -> tuple[tuple[Crack, ...], list[Crack]]:
        """Splits the finds into the cracks, widest first, and the rejected ones."""
        finds = self.finds(grey, logits)
        judged = (replace(c, confidence=probability(evidence(grey, c), self._judge)) for c in finds)
        cracks = [crack for crack in judged if crack.confidence >= self._settings.min_confidence]
        if self._review:
            reviewed, least = self._review(grey, cracks), self._settings.veto_below
            cracks = [c for c in reviewed if (c.texture_probability or 0) > least or not least]
        kept = {crack.centreline for crack in cracks}
        others = [find for find in finds if find.centreline not in kept]
        return tuple(sorted(cracks, key=lambda crack: -crack.max_width_px)), others


def likeliest_spot(logits: np.ndarray) -> tuple[float, np.ndarray]:
    """Returns how crack-like the most crack-like place is, and its x and y in pixels."""
    edge = min(EDGE_BLOCKS, min(logits.shape) // 4)
    around = cv2.GaussianBlur(1 / (1 + np.exp(-logits.clip(-30))), (0, 0), 2)
    _, peak, _, block = cv2.minMaxLoc(around[edge:-edge, edge:-edge])
    return peak, (np.array(block) + edge + 0.5) * BLOCK_PX - 0.5
