"""Alters training photos, grey or RGB: another viewpoint, another camera, or something drawn on."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from crackfleet.synthetic.strokes import blur, log_uniform
from crackfleet.synthetic.surfaces import to_grey, to_jpeg
from crackfleet.texture.views import mirrored_out

UNIT_GAIN = 128  # overlays are kept as uint8
ALIASING_STEP = 1.5
NOISE = np.random.default_rng(0).standard_normal((1536, 1536), np.float32)


def any_of[Item](rng: np.random.Generator, items: Sequence[Item]) -> Item:
    return items[int(rng.integers(len(items)))]


def as_overlay(gain: np.ndarray) -> np.ndarray:
    return to_grey(gain * UNIT_GAIN)


def overlaid(image: np.ndarray, overlay: np.ndarray) -> np.ndarray:
    return cv2.multiply(image, overlay, scale=1 / UNIT_GAIN)


def lifted(grey: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Returns the masked crack as an overlay, to be drawn on other surfaces."""
    near = blur(cv2.dilate(mask, np.ones((7, 7), np.uint8)), 2.5) / np.float32(255)
    return as_overlay(1 + near * (grey / np.maximum(cv2.medianBlur(grey, 51), np.float32(8)) - 1))


def viewpoint(
    rng: np.random.Generator, middle: np.ndarray, step: float, side_px: int, tilt: float = 0.8
) -> np.ndarray:
    """Returns the affine map from a square to a photo, of which it takes `step` pixels for one.

    The square is mirrored or not, and turned by right angles and by up to `tilt` radians more.
    """
    angle = rng.integers(4) * np.pi / 2 + rng.uniform(-tilt, tilt)
    cos, sin = step * np.cos(angle), step * np.sin(angle)
    turn = np.array([[cos, -sin], [sin, cos]]) * (rng.choice([-1, 1]), 1)
    return np.column_stack([turn, middle.round() - turn @ (side_px / 2, side_px / 2)])


def warped(image: np.ndarray, to_source: np.ndarray, side_px: int) -> np.ndarray:
    """Warps out a square. From further off, each pixel is the mean of those that it covers."""
    reach_px = np.abs(to_source[0, :2]).sum() * side_px / 2 + 2
    corner = np.floor(to_source @ (side_px / 2, side_px / 2, 1) - reach_px).astype(int)
    image = mirrored_out(image, corner, int(2 * reach_px) + 2)  # far faster than warping's own
    to_source = to_source - np.outer(corner, (0, 0, 1))
    if (step := np.hypot(*to_source[:, 0])) > ALIASING_STEP:
        image = cv2.blur(image, (round(step),) * 2)
        to_source[:, 2] += (1 - round(step) % 2) / 2  # an even box moves the image
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, to_source, (side_px, side_px), flags=flags)


def beyond_edges(rng: np.random.Generator, side_px: int, nearest: float) -> np.ndarray:
    """Returns the mask of what lies past a few straight edges, `nearest` half sides out or more."""
    along, beyond = np.linspace(-1, 1, side_px, dtype=np.float32), np.zeros((side_px,) * 2, bool)
    for angle in rng.uniform(0, 2 * np.pi, rng.integers(1, 4)).tolist():
        beyond |= along[:, None] * math.sin(angle) > rng.uniform(nearest, 0.8) - along * math.cos(
            angle
        )
    return beyond


def photographed(rng: np.random.Generator, grey: np.ndarray) -> np.ndarray:
    """Imitates another camera's focus, sharpening, exposure, haze, noise and compression."""
    focus = rng.random()
    if focus < 0.3:
        grey = blur(grey, log_uniform(rng, 0.5, 1.8))
    elif focus < 0.5:
        amount = rng.uniform(0.3, 1.5)
        grey = cv2.addWeighted(grey, 1 + amount, blur(grey, 1.2), -amount, 0)
    mean = cv2.mean(grey)[0] + 1
    level = rng.uniform(50, 225) if rng.random() < 0.6 else mean
    tones = (np.arange(256) / mean) ** log_uniform(rng, 0.7, 1.7)
    haze = rng.uniform(0, 0.55) * (rng.random() < 0.2)
    grey = cv2.LUT(grey, to_grey(level * (haze + (1 - haze) * tones)))
    if rng.random() < 0.4:
        top, left = rng.integers(len(NOISE) - len(grey), size=2)
        noise = NOISE[top : top + len(grey), left : left + len(grey)]
        grey = cv2.addWeighted(grey, 1, noise, log_uniform(rng, 1, 6), 0, dtype=cv2.CV_8U)
    if rng.random() < 0.3:
        saved = np.frombuffer(to_jpeg(grey, int(rng.integers(50, 95))), np.uint8)
        grey = np.asarray(cv2.imdecode(saved, cv2.IMREAD_GRAYSCALE))
    return grey
