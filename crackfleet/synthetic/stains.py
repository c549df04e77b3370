"""Generates stains and the shadows of thin things, as float32 gains to multiply a surface by."""

import cv2
import numpy as np

from crackfleet.geometry import normals
from crackfleet.synthetic.strokes import angular, blur, coverage, crack_path, log_uniform, wobble
from crackfleet.synthetic.surfaces import ImageShape, clouds


def trickle(rng: np.random.Generator, shape: ImageShape) -> np.ndarray:
    """Draws the winding trail that water, rust or algae leave."""
    width_px = log_uniform(rng, 7, 26)
    path = _winding(rng, shape, rng.uniform(0.03, 0.3), width_px * rng.uniform(2, 6))
    return stain_along(rng, shape, path[::16], width_px)


def stain_along(
    rng: np.random.Generator,
    shape: ImageShape,
    points: np.ndarray,
    width_px: float,
    aside: float = 0,
) -> np.ndarray:
    """Draws a mottled band, sharp-edged or soft, along points that are some 4 px apart.

    It lies this share of its width `aside`, so at a half the points are its edge.
    """
    swell = rng.uniform(0.15, 0.6) * wobble(rng, len(points), rng.uniform(2, 10))
    band, widths = np.zeros(shape, np.float32), width_px * np.exp(swell - swell[len(swell) // 2])
    centres = (points + aside * widths[:, None] * normals(points)).round().astype(int)
    for start, end, own_px in zip(centres, centres[1:], widths, strict=False):
        cv2.line(band, start, end, 1.0, max(round(own_px), 1))
    band = blur(band, min(width_px / 3, 8))
    ragged = clouds(rng, shape, width_px * rng.uniform(1, 5)) + 0.5 * clouds(rng, shape, 5)
    band *= np.exp(rng.uniform(0.1, 0.5) * ragged)
    band = np.clip((band - 0.45) * log_uniform(rng, 1, 7) + 0.45, 0, 1)
    mottle = 1 + rng.uniform(0.03, 0.25) * ragged[::-1]
    return 1 - np.clip(rng.uniform(0.15, 0.6) * band * mottle, 0, 0.85)


def twig_shadow(rng: np.random.Generator, shape: ImageShape) -> np.ndarray:
    """Draws the shadows of twigs, stalks or wires, whose edges are softer than the surface."""
    shade, width_px = np.zeros(shape, np.float32), log_uniform(rng, 3, 18)
    for number in range(1 + rng.poisson(0.8)):
        path = _winding(rng, shape, rng.uniform(0.02, 0.45), log_uniform(rng, 10, 60))
        widths = width_px * np.exp(rng.uniform(0, 0.2) * wobble(rng, len(path), 80))
        shade = np.maximum(shade, coverage(shape, path + rng.normal(0, 50 * number, 2), widths))
    penumbra_px = max(width_px * rng.uniform(0.18, 0.45), 1.6)
    return 1 - rng.uniform(0.3, 0.7) * blur(shade, penumbra_px)


def _winding(
    rng: np.random.Generator, shape: ImageShape, roughness: float, grain_px: float
) -> np.ndarray:
    middle, length_px = (shape[1] / 2, shape[0] / 2), max(shape) * rng.uniform(0.4, 1.5)
    path = crack_path(rng, middle, rng.uniform(0, 7), length_px, roughness, grain_px)
    return angular(rng, path, grain_px) if rng.random() < 0.3 else path
