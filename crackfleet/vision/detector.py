"""A loaded model that turns grey pixels into measured cracks."""

import cv2
import numpy as np

from crackfleet.bundles import Bundle
from crackfleet.records import Crack
from crackfleet.vision.centrelines import trace
from crackfleet.vision.measure import measure
from crackfleet.vision.runtimes import choose_runtime
from crackfleet.vision.segment import segment
from crackfleet.vision.settings import Detection


class Detector:
    def __init__(
        self, bundle: Bundle, settings: Detection, threads: int = 1, gpu: bool = False
    ) -> None:
        cv2.setNumThreads(threads)
        self.runtime = choose_runtime(bundle, threads, gpu)
        self._settings = settings

    def __call__(self, grey: np.ndarray) -> tuple[Crack, ...]:
        """The cracks in a (height, width) uint8 photo, widest first."""
        traces = trace(segment(grey, self.runtime), self._settings)
        cracks = measure(grey, traces, self._settings.min_length_px)
        return tuple(sorted(cracks, key=lambda crack: -crack.max_width_px))
