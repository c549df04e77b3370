"""Makes a photo extract, which is all that is kept of a photo's pixels."""

from collections.abc import Sequence

import numpy as np

from crackfleet.matching.crops import crop
from crackfleet.matching.descriptors import describe_surface
from crackfleet.records import Crack, PhotoExtract


def extract_photo(
    grey: np.ndarray, cracks: Sequence[Crack], frame: int | None = None
) -> PhotoExtract:
    """Returns a photo's surface descriptor and, if it has cracks, the crop along them."""
    return PhotoExtract(frame, describe_surface(grey), crop(grey, cracks) if cracks else None)
