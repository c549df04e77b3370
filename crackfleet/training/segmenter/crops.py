"""Cuts training crops: real photos with generated cracks and look-alikes, through a bad camera."""

from dataclasses import dataclass

import cv2
import numpy as np

from crackfleet.synthetic.cracks import random_crack
from crackfleet.synthetic.lookalikes import random_lookalike
from crackfleet.synthetic.strokes import blur, log_uniform
from crackfleet.synthetic.surfaces import to_grey, to_jpeg
from crackfleet.vision import contrast

OVERLAY_SIDE_PX = 320
UNIT_GAIN = 128  # overlays are kept as uint8
NOISE_SIDE_PX = 1024
STEPS = 0.55, 2.1  # pixels of the photo to one of a crop
ALIASING_STEP = 1.4


@dataclass
class Example:
    """An example is a grey photo and what is known of it. Without a mask it is sound."""

    grey: np.ndarray
    mask: np.ndarray | None = None  # 255 on the crack; may be coarser than the photo
    unsure: np.ndarray | None = None  # 255 where the loss must not count; the size of `mask`
    spots: np.ndarray | None = None  # (n, 2) x, y worth a crop: cracks, or false alarms


class Cropper:
    """A cropper cuts augmented training crops out of examples.

    Drawing is slower than a training step, so a stock of overlays is drawn once and reused.
    """

    def __init__(self, rng: np.random.Generator, side_px: int, stock: int) -> None:
        self.side_px = side_px
        overlay_px = max(OVERLAY_SIDE_PX, side_px)
        drawn = (random_crack(rng, overlay_px) for _ in range(stock))
        self._cracks = [(to_grey(gain * UNIT_GAIN), mask) for gain, mask in drawn]
        gains = (random_lookalike(rng, (overlay_px, overlay_px)) for _ in range(stock))
        self._lookalikes = [to_grey(gain * UNIT_GAIN) for gain in gains]
        self._noise = rng.standard_normal((NOISE_SIDE_PX + side_px,) * 2, np.float32)

    def crop(
        self, rng: np.random.Generator, example: Example, draw_crack: bool
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Returns the network's (side, side) input, and each block's target and weight."""
        grey, mask, unsure = self._view(rng, example)
        if rng.random() < 0.35:
            for _ in range(1 + (rng.random() < 0.3)):
                (gain,) = self._cut(rng, self._lookalikes[rng.integers(len(self._lookalikes))])
                grey = cv2.multiply(grey, gain, scale=1 / UNIT_GAIN)
        if draw_crack:
            gain, drawn = self._cut(rng, *self._cracks[rng.integers(len(self._cracks))])
            grey, mask = cv2.multiply(grey, gain, scale=1 / UNIT_GAIN), cv2.max(mask, drawn)
        target = np.minimum(contrast.quarter(mask) * np.float32(2 / 255), 1)
        weight = np.maximum(1 - contrast.quarter(unsure) / np.float32(255), target)
        return contrast.relative(self._photograph(rng, grey)), target, weight

    def _view(self, rng: np.random.Generator, example: Example) -> list[np.ndarray]:
        """Crops the photo, mask and unsure region, all turned, mirrored and zoomed alike."""
        side = self.side_px
        if example.spots is not None and len(example.spots) and rng.random() < 0.8:
            centre = example.spots[rng.integers(len(example.spots))] + rng.uniform(-50, 50, 2)
        else:
            centre = rng.random(2) * example.grey.shape[::-1]
        step = 1.0 if rng.random() < 0.3 else log_uniform(rng, *STEPS)
        size = np.array(example.grey.shape[::-1])
        margin = np.minimum(side * step, size) / 2
        centre = np.clip(centre, margin, size - margin)
        angle = rng.integers(4) * np.pi / 2 + (rng.uniform(-0.8, 0.8) if step != 1 else 0)
        cos, sin = step * np.cos(angle), step * np.sin(angle)
        turn = np.array([[cos, -sin], [sin, cos]]) * (rng.choice([-1, 1]), 1)
        to_source = np.column_stack([turn, centre.round() - turn @ (side / 2, side / 2)])
        views: list[np.ndarray] = []
        for image in (example.grey, example.mask, example.unsure):
            if image is None:
                views.append(np.zeros((side, side), np.uint8))
                continue
            shrink = 1 if image.shape == example.grey.shape else contrast.BLOCK_PX
            matrix = (to_source + np.array([0, 0, 0.5 - shrink / 2])) / shrink
            views.append(_warped(image, matrix, side, step / shrink > ALIASING_STEP))
        return views

    def _cut(self, rng: np.random.Generator, *images: np.ndarray) -> list[np.ndarray]:
        """Returns the same random square of each image, in one of its eight orientations."""
        top, left = rng.integers(len(images[0]) - self.side_px + 1, size=2)
        squares = [image[top : top + self.side_px, left : left + self.side_px] for image in images]
        if rng.random() < 0.5:
            squares = [cv2.transpose(square) for square in squares]
        axis = int(rng.integers(-1, 3))
        return squares if axis == 2 else [cv2.flip(square, axis) for square in squares]

    def _photograph(self, rng: np.random.Generator, grey: np.ndarray) -> np.ndarray:
        """Imitates another camera's focus, sharpening, tones, exposure, noise and compression."""
        focus = rng.random()
        if focus < 0.25:
            grey = blur(grey, rng.uniform(0.5, 1.3))
        elif focus < 0.45:
            amount = rng.uniform(0.3, 1.5)
            grey = cv2.addWeighted(grey, 1 + amount, blur(grey, 1.2), -amount, 0)
        mean = cv2.mean(grey)[0] + 1
        level = rng.uniform(50, 225) if rng.random() < 0.6 else mean
        tones = level * (np.arange(256) / mean) ** log_uniform(rng, 0.7, 1.7)
        grey = cv2.LUT(grey, to_grey(tones))
        if rng.random() < 0.4:
            top, left = rng.integers(NOISE_SIDE_PX, size=2)
            noise = self._noise[top : top + self.side_px, left : left + self.side_px]
            grey = cv2.addWeighted(grey, 1, noise, log_uniform(rng, 1, 6), 0, dtype=cv2.CV_8U)
        if rng.random() < 0.3:
            saved = np.frombuffer(to_jpeg(grey, int(rng.integers(50, 95))), np.uint8)
            grey = np.asarray(cv2.imdecode(saved, cv2.IMREAD_GRAYSCALE))
        return grey


def _warped(image: np.ndarray, to_source: np.ndarray, side_px: int, averaged: bool) -> np.ndarray:
    """Warps out a square. An `averaged` pixel is the mean of four samples, as from further off."""
    if averaged:
        halves = to_source @ np.array([[0.5, 0, -0.25], [0, 0.5, -0.25], [0, 0, 1]])
        fine = _warped(image, halves, 2 * side_px, averaged=False)
        return cv2.resize(fine, (side_px, side_px), interpolation=cv2.INTER_AREA)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    size = side_px, side_px
    return cv2.warpAffine(image, to_source, size, flags=flags, borderMode=cv2.BORDER_REFLECT)
