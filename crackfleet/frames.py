"""One frame of a clip."""

from typing import NamedTuple

import numpy as np

DEPTH_ERROR = 0.04  # an allowance for a scale from depth, as a share


class DepthCamera(NamedTuple):
    """The pinhole model of the colour frames, in their pixels, and the unit of the depth."""

    fx: float
    fy: float
    cx: float
    cy: float
    depth_units_per_m: float


class Frame(NamedTuple):
    number: int  # from 0
    rgb: np.ndarray  # (height, width, 3) uint8
    depth: np.ndarray | None = None  # uint16, aligned to `rgb` but of any size; 0 is no reading
    camera: DepthCamera | None = None

    def depth_mm(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The depth at these pixels of the colour frame; NaN in holes and outside the frame."""
        if self.depth is None or self.camera is None:
            return np.full(x.shape, np.nan)
        (height, width), (rows, columns) = self.rgb.shape[:2], self.depth.shape
        row, column = (y + 0.5) * (rows / height), (x + 0.5) * (columns / width)
        inside = (row >= 0) & (row < rows) & (column >= 0) & (column < columns)
        units = self.depth[
            np.where(inside, row, 0).astype(int), np.where(inside, column, 0).astype(int)
        ]
        return np.where(
            inside & (units > 0), units * (1000 / self.camera.depth_units_per_m), np.nan
        )
