"""From an opened clip to its stored result."""

import torch

from crackfleet.archive.clips import Clip
from crackfleet.bundles import Bundle
from crackfleet.clips.measurer import ClipMeasurer
from crackfleet.fusion.classifier import Classifier
from crackfleet.records import CameraTags, ClipFacts, Examination, FusionPrediction, Result
from crackfleet.tables.store import Attempt
from crackfleet.vision.detector import Detector


class ClipObserver:
    def __init__(self, detector: Detector, fusion: Bundle, gpu: bool) -> None:
        torch.set_num_threads(1)  # there is a worker for each core
        self._detector, self._classifier = detector, Classifier(fusion, gpu)
        self._limits = fusion.card.settings["limits"]

    def __call__(self, clip: Clip, attempt: Attempt) -> Examination:
        measurer = ClipMeasurer(self._detector, self._classifier.framing, attempt.given_mm_per_px)
        found = self._classifier.judge(measurer.windows(clip.frames()))
        to_scale = self._classifier.framing.mm_per_px is not None
        opinion = (
            None
            if found is None
            else FusionPrediction(tuple(found.tolist()), to_scale, **self._limits)
        )
        result = Result(
            clip.content_hash,
            attempt.model_version,
            measurer.width_px,
            measurer.height_px,
            CameraTags(),
            measurer.cracks(),
            ClipFacts(measurer.frames, measurer.depth_mm_per_px(), opinion, clip.fault),
            attempt.given_mm_per_px,
        )
        return result, measurer.extracts()
