"""Estimates the camera's motion from one frame to the next, and the sharpness of a frame."""

import cv2
import numpy as np

from crackfleet.geometry import is_plausible

SIDE_PX = 320
TEXTURE_GAIN = 3  # concrete is faint, and corner thresholds expect ordinary scenes
GRID = (10, 8)
MIN_FOLLOWED, TOLERANCE_PX = 14, 0.7  # points that must agree, and how well
MAX_ZOOM = 2.5


class FrameThumbnail:
    """A small copy of a frame, evened out in light, on which optical flow is computed."""

    def __init__(self, grey: np.ndarray) -> None:
        shrink = max(1, round(max(grey.shape) / SIDE_PX))
        height, width = (max(side // shrink, 1) for side in grey.shape)
        whole = grey[: height * shrink, : width * shrink]
        small = cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA)
        # Divided by the light around it, so that a change of exposure moves nothing.
        light = np.maximum(cv2.blur(small, (25, 25)), 1)
        ratio = cv2.divide(small, light, scale=128 * TEXTURE_GAIN, dtype=cv2.CV_16S)
        self._small = cv2.add(ratio, (128.0 - 128 * TEXTURE_GAIN,), dtype=cv2.CV_8U)
        offset = (shrink - 1) / 2
        self._to_frame = np.array([[shrink, 0, offset], [0, shrink, offset], [0, 0, 1]])

    def follow(self, later: FrameThumbnail) -> np.ndarray | None:
        """Returns the homography from this frame to the next by optical flow; None after a cut."""
        size = np.array(self._small.shape[::-1])
        steps = [np.linspace(0.06, 0.94, n) * side for n, side in zip(GRID, size, strict=True)]
        start = np.stack(np.meshgrid(*steps), axis=-1).reshape(-1, 2).astype(np.float32)
        end, found, _ = cv2.calcOpticalFlowPyrLK(
            self._small, later._small, start, start.copy(), winSize=(16, 16), maxLevel=3
        )
        kept = found.ravel() > 0
        if np.count_nonzero(kept) < MIN_FOLLOWED:
            return None
        start, end = start[kept], end[kept]
        motion, agree = cv2.findHomography(start, end, cv2.RANSAC, TOLERANCE_PX, maxIters=300)
        if motion is None or np.count_nonzero(agree) < MIN_FOLLOWED:
            return None
        if not is_plausible(motion, np.zeros(2), size, MAX_ZOOM):
            return None
        return later._to_frame @ motion @ np.linalg.inv(self._to_frame)


def sharpness(grey: np.ndarray) -> float:
    """Returns fine detail relative to the light. It only compares views of the same place."""
    detail = cv2.meanStdDev(cv2.Laplacian(grey, cv2.CV_16S, ksize=3))[1]
    return float(detail[0, 0]) / (cv2.mean(grey)[0] + 1)
