"""All that is kept of a photo's pixels."""

from collections.abc import Sequence

import numpy as np

from crackfleet.matching.crops import crop
from crackfleet.matching.descriptors import describe
from crackfleet.records import Crack, Keepsake


def keepsake(grey: np.ndarray, cracks: Sequence[Crack], frame: int | None = None) -> Keepsake:
    return Keepsake(frame, describe(grey), crop(grey, cracks) if cracks else None)
