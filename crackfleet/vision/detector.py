"""Turns a photo into measured cracks with a loaded segmenter, and a second look if there is one."""

import json
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from scipy.special import expit, logit

from crackfleet.bundles import Bundle
from crackfleet.geometry import branches
from crackfleet.records import SHARP_FINEST_PX, Crack, LineKind, Quality, RejectedLine
from crackfleet.vision.centrelines import trace
from crackfleet.vision.contrast import BLOCK_PX
from crackfleet.vision.joining import joined
from crackfleet.vision.judge import JUDGE, evidence, probability
from crackfleet.vision.measure import measure
from crackfleet.vision.quality import assess, contrast_of
from crackfleet.vision.runtimes import choose_runtime
from crackfleet.vision.second_look import Look, SecondLook
from crackfleet.vision.segment import segment
from crackfleet.vision.settings import Detection
from crackfleet.vision.straightness import on_joints, straightness
from crackfleet.vision.stretches import pieces, remainder

EDGE_BLOCKS = 12  # near the edge the network has seen too little to be sure of anything
BLUR_ERROR, MOST_BLUR_PX = 0.5, 12  # a width's added error for each pixel that blur hides
# Haze pales a thin line as a narrower opening would, which may hide this share of its width.
HAZE_ERROR, THIN_PX = 0.85, 2.5
MOST_LOOKED_AT = 64  # of a photo's finds, the widest; the judge alone decides on the others
WORTH_A_LOOK, WIDE_PX = 0.3, 4  # a find that the judge gives less is looked at only if it is wide
# A larger photo holds more short look-alikes, so a line that spans less than this share of its
# longer side loses log odds: this many for each factor of e, and this many more if it is straight.
SHORT_SHARE, SHORT_WEIGHT, STRAIGHT_WEIGHT = 0.3, 1.2, 4.0

type Colour = Callable[[], np.ndarray]  # gives the photo in RGB, at any size, once it is needed
type Looker = Callable[[np.ndarray, Colour | None], Look]  # prepares to look at one photo


class Examined(NamedTuple):
    """This is everything that the detector reports on one photo."""

    cracks: tuple[Crack, ...]
    rejected: list[RejectedLine]
    quality: Quality


class Detector:
    """A detector finds, measures and judges the cracks in photos."""

    def __init__(
        self,
        bundle: Bundle,
        settings: Detection,
        threads: int = 1,
        gpu: bool = False,
        looker: Looker | None = None,
    ) -> None:
        self.runtime = choose_runtime(bundle, threads, gpu)
        self._settings, self._looker = settings, looker
        self._judge = json.loads(bundle.files[JUDGE])

    def __call__(self, grey: np.ndarray, colour: Colour | None = None) -> tuple[Crack, ...]:
        """Returns the cracks in a (height, width) uint8 photo, widest first."""
        return self.sort(grey, self.logits(grey), colour)[0]

    def examine(self, grey: np.ndarray, colour: Colour | None = None) -> Examined:
        """Returns the cracks, rejected lines and quality. Blur widens the width errors."""
        cracks, rejected = self.sort(grey, self.logits(grey), colour)
        quality = assess(grey)
        extra_px = BLUR_ERROR * (min(quality.finest_px, MOST_BLUR_PX) - SHARP_FINEST_PX)
        return Examined(tuple(_less_exact(c, extra_px) for c in cracks), rejected, quality)

    def logits(self, grey: np.ndarray) -> np.ndarray:
        return segment(grey, self.runtime)

    def finds(self, grey: np.ndarray, logits: np.ndarray) -> list[Crack]:
        """Returns the candidate cracks, measured but not yet judged."""
        return list(self._off_joints(grey, logits, 1.0, []))

    def sort(
        self, grey: np.ndarray, logits: np.ndarray, colour: Colour | None = None
    ) -> tuple[tuple[Crack, ...], list[RejectedLine]]:
        """Sorts what the network found into whole cracks, widest first, and rejected lines."""
        settings, contrast = self._settings, contrast_of(grey)
        cracks, rejected = list[Crack](), list[RejectedLine]()
        finds = _widest_first(self._off_joints(grey, logits, contrast, rejected))
        for crack in joined(grey, list(self._likely(grey, colour, finds, rejected))):
            shortness = max(math.log(SHORT_SHARE * max(grey.shape) / crack.length_px), 0)
            weight = SHORT_WEIGHT + STRAIGHT_WEIGHT * straightness(crack)
            confidence = float(expit(logit(crack.confidence) - weight * shortness))
            if confidence < settings.min_confidence or crack.length_px < settings.min_length_px:
                rejected += _unnamed(crack)
            else:
                haze_px = min(crack.max_width_px, THIN_PX) * min(1 / contrast - 1, HAZE_ERROR)
                cracks.append(_less_exact(replace(crack, confidence=confidence), haze_px))
        return _widest_first(cracks), rejected

    def _likely(
        self,
        grey: np.ndarray,
        colour: Colour | None,
        finds: Iterable[Crack],
        rejected: list[RejectedLine],
    ) -> Iterator[Crack]:
        """Yields what the judge and the second look leave, and adds the rest to `rejected`."""
        look = self._looker and self._looker(grey, colour)
        for number, find in enumerate(finds):
            find = replace(find, confidence=probability(evidence(grey, find), self._judge))
            crack: Crack | None = find
            is_worth_it = find.confidence >= WORTH_A_LOOK or find.max_width_px >= WIDE_PX
            if look and is_worth_it and number < MOST_LOOKED_AT:
                crack, lines = SecondLook(find, look, self._settings.veto_below).outcome()
                rejected += lines
            if crack and crack.confidence >= self._settings.min_confidence:
                yield crack
            elif crack:
                rejected += _unnamed(crack)

    def _off_joints(
        self, grey: np.ndarray, logits: np.ndarray, contrast: float, rejected: list[RejectedLine]
    ) -> Iterator[Crack]:
        """Yields the measured finds without their ruled stretches, which it adds to `rejected`."""
        least_px = self._settings.min_length_px
        for find in measure(grey, trace(logits, self._settings), least_px, contrast):
            if (ruled := on_joints(grey, find)).any():
                rejected += [RejectedLine(LineKind.JOINT, own) for own, _ in pieces(find, ruled)]
            if (rest := remainder(find, ~ruled)) and rest.length_px >= least_px:
                yield rest


def _unnamed(crack: Crack) -> list[RejectedLine]:
    return [RejectedLine(LineKind.OTHER, points) for points in branches(crack.centreline)]


def _widest_first(cracks: Iterable[Crack]) -> tuple[Crack, ...]:
    return tuple(sorted(cracks, key=lambda crack: -crack.max_width_px))


def _less_exact(crack: Crack, extra_px: float) -> Crack:
    return replace(crack, width_error_px=math.hypot(crack.width_error_px, extra_px))


def likeliest_spot(logits: np.ndarray) -> tuple[float, np.ndarray]:
    """Returns how crack-like the most crack-like place is, and its x and y in pixels."""
    edge = min(EDGE_BLOCKS, min(logits.shape) // 4)
    around = cv2.GaussianBlur(1 / (1 + np.exp(-logits.clip(-30))), (0, 0), 2)
    _, peak, _, block = cv2.minMaxLoc(around[edge:-edge, edge:-edge])
    return peak, (np.array(block) + edge + 0.5) * BLOCK_PX - 0.5
