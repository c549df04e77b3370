"""Generates pen and paint marks, as float32 gains to multiply a surface by."""

import cv2
import numpy as np

from crackfleet.synthetic.strokes import STEP_PX, blur, coverage, curve, log_uniform, wobble
from crackfleet.synthetic.surfaces import ImageShape, clouds


def pen(rng: np.random.Generator, shape: ImageShape) -> np.ndarray:
    """Draws felt pen, crayon or pencil: an even line, which skips over the surface's grain."""
    width_px = log_uniform(rng, 1.5, 16)
    ink = _writing(rng, shape, width_px) if rng.random() < 0.3 else _strokes(rng, shape, width_px)
    grain = clouds(rng, shape, log_uniform(rng, 1.5, 6))
    if rng.random() < 0.6:  # a rough surface frays the edges
        soft = blur(ink, 0.5 + width_px / 8)
        ink = np.clip((soft * (1 + rng.uniform(0.05, 0.3) * grain) - 0.25) * 2.5, 0, 1)
    skipped = np.clip(rng.uniform(0, 0.5) * (grain - rng.uniform(0, 1.5)), 0, 1)
    pressure = np.clip(1 + rng.uniform(0, 0.15) * clouds(rng, shape, 30), 0, 1.05)
    darkness = rng.uniform(0.3 if width_px < 3 else 0.45, 0.93)
    return blur(1 - darkness * ink * pressure * (1 - skipped), rng.uniform(0.4, 1))


def spray(rng: np.random.Generator, shape: ImageShape) -> np.ndarray:
    """Draws spray paint, with soft and speckled edges, and at times with runs."""
    width_px = log_uniform(rng, 4, 22)
    core = _strokes(rng, shape, width_px, unevenness=0.25)
    mist = blur(core, width_px * log_uniform(rng, 0.06, 0.35))
    mist *= np.exp(rng.uniform(0, 0.45) * clouds(rng, shape, width_px * rng.uniform(2, 8)))
    grain = clouds(rng, shape, log_uniform(rng, 1.2, 4)) + 0.5 * clouds(rng, shape, 7)
    paint = 1 - np.exp(-rng.uniform(1, 4) * mist * np.exp(rng.uniform(0.1, 0.9) * grain))
    wet = np.argwhere(core > 0.9)
    for y, x in rng.permutation(wet)[: rng.poisson(0.7)].tolist():
        cv2.line(paint, (x, y), (x, y + int(rng.uniform(2, 7) * width_px)), 0.9, 1)
    return blur(1 - rng.uniform(0.4, 0.93) * paint, rng.uniform(0.4, 0.8))


def _strokes(
    rng: np.random.Generator, shape: ImageShape, width_px: float, unevenness: float = 0.1
) -> np.ndarray:
    """Returns the coverage of sweeps, loops and corners, as a hand makes them."""
    ink, middle = np.zeros(shape, np.float32), np.array(shape[::-1]) / 2
    size_px = max(width_px * log_uniform(rng, 5, 25), 30)
    for number in range(1 + rng.poisson(2.5)):
        count = int(size_px * log_uniform(rng, 0.8, 4) / STEP_PX)
        bend = rng.choice([0.15, 0.8, 2.5]) * (rng.normal() + wobble(rng, count, 1.5 * size_px))
        turns = bend * STEP_PX / size_px
        turns[rng.integers(count, size=rng.poisson(0.7))] += rng.choice([-1, 1]) * rng.uniform(
            1.3, 2.8
        )
        tremor = rng.uniform(0, 0.06) * wobble(rng, count, 4 * width_px + 10)
        place = middle + rng.normal(0, size_px if number else 20, 2)
        path = curve(place, rng.uniform(0, 7) + turns.cumsum() + tremor)
        widths = width_px * np.exp(rng.uniform(0, unevenness) * wobble(rng, count, size_px))
        ink = np.maximum(ink, coverage(shape, path, widths))
    return ink


def _writing(rng: np.random.Generator, shape: ImageShape, width_px: float) -> np.ndarray:
    """Returns the coverage of rows of figures and letters, bent out of their printed shape."""
    page, height_px = np.zeros(shape, np.uint8), int(max(width_px * rng.uniform(7, 13), 20))
    face = cv2.FontFace("sans")
    for row in range(-1, int(rng.integers(1, 3))):
        text = "".join(rng.choice(list("0123456789.-/ ABCDEHKLMNOPRSTUVWXZacemnrsw"), 7))
        origin = shape[1] // 2 - 2 * height_px, shape[0] // 2 + int((1.4 * row + 0.4) * height_px)
        cv2.putText(page, text, origin, (255,), face, height_px, 300)
    y, x = np.indices(shape, np.float32)
    x, y = (
        axis + np.float32(0.05 * height_px) * clouds(rng, shape, height_px / 2) for axis in (x, y)
    )
    return cv2.remap(page, x, y, cv2.INTER_LINEAR) / np.float32(255)
