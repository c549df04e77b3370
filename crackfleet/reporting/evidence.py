"""The pixels around a crack: from the archive, or from the store once the photo is gone."""

import functools
import hashlib
from collections.abc import Callable

import cv2
import numpy as np

from crackfleet.archive.photos import decode_colour
from crackfleet.errors import BadFileError, StorageError
from crackfleet.matching.crops import OpenCrop
from crackfleet.records import PhotoKey, Viewpoint
from crackfleet.storage import Location
from crackfleet.tables.store import BridgeStore

# From a point and a reach in pixels, to RGB pixels with that area and the x, y of their corner.
type Pixels = Callable[[np.ndarray, float], tuple[np.ndarray, np.ndarray]]


class Evidence:
    def __init__(self, archive: Location, store: BridgeStore) -> None:
        self._archive, self._crops = archive, functools.lru_cache(4)(store.read_crops)

    def open(self, place: Viewpoint) -> tuple[Pixels | None, bool]:
        """Its pixels, if there are any, and whether they are the photo's own."""
        key = PhotoKey.parse(place.key)
        rgb = self.photo(place.path, key.content_hash) if key.frame is None else None
        if rgb is not None:
            return lambda point, reach_px: (rgb, np.zeros(2)), True
        if not place.crack_id or key not in (crops := self._crops(place.kept_in)):
            return None, False
        crop = OpenCrop(crops[key])

        def around(point: np.ndarray, reach_px: float) -> tuple[np.ndarray, np.ndarray]:
            grey, corner = crop.around(point, reach_px)
            return cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), corner

        return around, False

    def photo(self, path: str, content_hash: str) -> np.ndarray | None:
        """None if it is gone, cold or no longer the photo that was scored."""
        try:
            data = (self._archive / path).read()
            return decode_colour(data) if hashlib.sha256(data).hexdigest() == content_hash else None
        except StorageError, BadFileError:
            return None
