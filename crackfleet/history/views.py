"""A small copy of a frame, and the homography from one to another."""

import functools

import cv2
import numpy as np

from crackfleet.geometry import moved

SIDE_PX = 320
TEXTURE_GAIN = 3  # concrete is faint, and corner thresholds expect ordinary scenes
GRID = (10, 8)
MIN_FOLLOWED, MIN_RECOGNISED = 14, 18  # points that must agree
MAX_ZOOM = 2.5


class View:
    def __init__(self, grey: np.ndarray) -> None:
        self.shape = grey.shape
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

    def follow(self, later: "View") -> np.ndarray | None:
        """From this frame's pixels to the next one's, by optical flow. None after a cut."""
        steps = [
            np.linspace(0.06, 0.94, count) * side
            for count, side in zip(GRID, self._small.shape[::-1], strict=True)
        ]
        start = np.stack(np.meshgrid(*steps), axis=-1).reshape(-1, 2).astype(np.float32)
        end, found, _ = cv2.calcOpticalFlowPyrLK(
            self._small, later._small, start, start.copy(), winSize=(16, 16), maxLevel=3
        )
        kept = found.ravel() > 0
        return self._fit(later, start[kept], end[kept], MIN_FOLLOWED, 0.7)

    def recognise(self, other: "View") -> np.ndarray | None:
        """From this frame's pixels to those of any other that shows the same surface."""
        (points, own), (others, theirs) = self._corners, other._corners
        if min(len(points), len(others)) < MIN_RECOGNISED:
            return None
        matches = cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(own, theirs, k=2)
        clear = [best for best, second in matches if best.distance < 0.8 * second.distance]
        start, end = points[[m.queryIdx for m in clear]], others[[m.trainIdx for m in clear]]
        return self._fit(other, start, end, MIN_RECOGNISED, 2.0)

    @functools.cached_property
    def _corners(self) -> tuple[np.ndarray, np.ndarray]:
        finder = cv2.ORB.create(400, nlevels=4, edgeThreshold=16, fastThreshold=8)
        corners, descriptors = finder.detectAndCompute(self._small, None)
        return np.array([corner.pt for corner in corners], np.float32), descriptors

    def _fit(
        self, other: "View", start: np.ndarray, end: np.ndarray, least: int, tolerance_px: float
    ) -> np.ndarray | None:
        if len(start) < least:
            return None
        homography, agree = cv2.findHomography(start, end, cv2.RANSAC, tolerance_px, maxIters=300)
        if homography is None or np.count_nonzero(agree) < least:
            return None
        height, width = self._small.shape
        outline = moved(np.array([[0, 0], [width, 0], [width, height], [0, height]]), homography)
        area = cv2.contourArea(np.nan_to_num(outline).astype(np.float32), oriented=True)
        if np.isnan(outline).any() or not MAX_ZOOM**-2 < area / (height * width) < MAX_ZOOM**2:
            return None
        return other._to_frame @ homography @ np.linalg.inv(self._to_frame)


def sharpness(grey: np.ndarray) -> float:
    """Fine detail relative to the light. It compares views of one place, and nothing else."""
    detail = cv2.meanStdDev(cv2.Laplacian(grey, cv2.CV_16S, ksize=3))[1]
    return float(detail[0, 0]) / (cv2.mean(grey)[0] + 1)
