"""A loaded model that turns grey pixels into measured cracks."""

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
BLUR_ERROR, MOST_BLUR_PX = 0.5, 12  # of a width, for each pixel that blur hides
REJECTED_LINE_PX = 2  # how exactly a doubtful line is kept
type SecondOpinion = Callable[
    [np.ndarray, Sequence[Crack]], list[Crack]
]  # adds `texture_probability`


class Examined(NamedTuple):
    cracks: tuple[Crack, ...]
    rejected_lines: bytes  # see `Result`
    quality: Quality


class Detector:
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
        """The cracks in a (height, width) uint8 photo, widest first."""
        return self.cracks(grey, self.logits(grey))

    def examine(self, grey: np.ndarray) -> Examined:
        """The photo's quality widens the error of each width."""
        (cracks, rejected), quality = self._sorted_out(grey, self.logits(grey)), assess(grey)
        extra_px = BLUR_ERROR * (min(quality.finest_px, MOST_BLUR_PX) - SHARP_FINEST_PX)
        wider = (replace(c, width_error_px=math.hypot(c.width_error_px, extra_px)) for c in cracks)
        lines = shapely.get_parts(shapely.from_wkb([crack.centreline for crack in rejected]))
        rejected_lines = (
            shapely.multilinestrings(shapely.simplify(lines, REJECTED_LINE_PX)).wkb
            if rejected
            else b""
        )
        return Examined(tuple(wider), rejected_lines, quality)

    def logits(self, grey: np.ndarray) -> np.ndarray:
        return segment(grey, self.runtime)

    def finds(self, grey: np.ndarray, logits: np.ndarray) -> list[Crack]:
        """Measured, but not yet judged."""
        return measure(grey, trace(logits, self._settings), self._settings.min_length_px)

    def cracks(self, grey: np.ndarray, logits: np.ndarray) -> tuple[Crack, ...]:
        return self._sorted_out(grey, logits)[0]

    def _sorted_out(
        self, grey: np.ndarray, logits: np.ndarray
    ) -> tuple[tuple[Crack, ...], list[Crack]]:
        """The finds that are cracks, and the others."""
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
    """How crack-like the most crack-like place is, and its x and y in pixels."""
    edge = min(EDGE_BLOCKS, min(logits.shape) // 4)
    around = cv2.GaussianBlur(1 / (1 + np.exp(-logits.clip(-30))), (0, 0), 2)
    _, peak, _, block = cv2.minMaxLoc(around[edge:-edge, edge:-edge])
    return peak, (np.array(block) + edge + 0.5) * BLOCK_PX - 0.5
