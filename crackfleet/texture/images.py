"""Resizes and augments the texture model's images."""

from collections.abc import Iterable

import cv2
import numpy as np

SIDE_PX = 100


def squares(images: Iterable[np.ndarray], side_px: int = SIDE_PX) -> np.ndarray:
    """Resizes grey or RGB uint8 images of any size to grey (n, side, side) uint8."""
    return np.array([_square(image, side_px) for image in images], np.uint8)


def _square(image: np.ndarray, side_px: int) -> np.ndarray:
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if image.ndim == 3 else image
    method = cv2.INTER_AREA if min(grey.shape) > side_px else cv2.INTER_LINEAR
    return cv2.resize(grey, (side_px, side_px), interpolation=method)


def altered(rng: np.random.Generator, images: np.ndarray) -> np.ndarray:
    """Returns each square turned or mirrored, with another exposure and contrast."""
    results = np.empty_like(images)
    for image, result in zip(images, results, strict=True):
        mean, contrast = image.mean(), np.exp(rng.uniform(-0.3, 0.3))
        tones = (mean + (np.arange(256) - mean) * contrast) * np.exp(rng.uniform(-0.25, 0.15))
        turned = np.rot90(image.T if rng.random() < 0.5 else image, int(rng.integers(4)))
        result[:] = tones.round().clip(0, 255).astype(np.uint8)[turned]
    return results
