"""Generates cracks: of known width for checks, and of varied appearance for training."""

import numpy as np

from crackfleet.synthetic.strokes import (
    STEP_PX,
    angular,
    blur,
    coverage,
    crack_path,
    log_uniform,
    wobble,
)
from crackfleet.synthetic.surfaces import clouds, to_grey

MASK_MARGIN_PX = 3.0  # a mask is this much wider than its crack, like a labeller's brush


def draw_crack(
    surface: np.ndarray,
    path: np.ndarray,
    width_px: np.ndarray | float,
    darkness: float = 0.9,
    blur_px: float = 0.7,
) -> np.ndarray:
    """Returns `surface` with a crack of exactly this width, as a lens with `blur_px` shows it."""
    opening = blur(coverage(surface.shape, path, width_px), blur_px)
    return to_grey(surface * (1 - darkness * opening))


def random_crack(rng: np.random.Generator, side_px: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns a square of float32 gains to multiply a surface by, and the crack's uint8 mask."""
    shape = (side_px, side_px)
    thin = rng.random() < 0.6
    width_px = main_px = log_uniform(rng, 0.2, 2.5) if thin else log_uniform(rng, 2.5, 22)
    grain_px = log_uniform(rng, 3.5, 26) + 1.5 * width_px
    roughness = rng.uniform(0.12, 0.5)
    unevenness = rng.uniform(0.1, 0.5) * (rng.random() < 0.85)
    style = rng.random()
    if style < 0.08:  # nearly straight, as along a bar: only its uneven edges tell it from a joint
        roughness, unevenness = rng.uniform(0.08, 0.14), rng.uniform(0.2, 0.45)
    elif style < 0.18:  # smooth, as when the surface has no coarse aggregate
        grain_px, roughness = rng.uniform(30, 70), rng.uniform(0.25, 0.45)
    middle, heading = rng.uniform(0.35, 0.65, 2) * side_px, rng.uniform(0, 2 * np.pi)
    paths = [crack_path(rng, middle, heading, side_px * rng.uniform(0.5, 2), roughness, grain_px)]
    if rng.random() < 0.2:
        paths = [angular(rng, paths[0], grain_px)]
    for _ in range(rng.poisson(4 if rng.random() < 0.08 else 0.5)):
        turn = rng.choice([-1, 1]) * rng.uniform(0.4, 1.5)
        branch = crack_path(rng, middle, heading + turn, rng.uniform(40, 250), roughness, grain_px)
        paths.append(branch - branch[0] + paths[0][rng.integers(len(paths[0]))])
    dark, mask = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    for path in paths:
        count = len(path)
        widths = width_px * np.exp(unevenness * 0.7 * wobble(rng, count, grain_px))
        widths *= np.exp(unevenness * 0.6 * wobble(rng, count, 150))
        strength = np.clip(1 + unevenness * wobble(rng, count, rng.uniform(8, 40)), 0.2, 1)
        dark = np.maximum(dark, coverage(shape, path, widths, strength))
        mask = np.maximum(mask, coverage(shape, path, widths + MASK_MARGIN_PX))
        width_px = max(0.4, width_px * rng.uniform(0.4, 1))
    return _lit(rng, dark, main_px), to_grey(mask * 255)


def plain_crack(rng: np.random.Generator, side_px: int) -> np.ndarray:
    """Returns the gains of a dark, clean crack, which often opens far wider from its middle on."""
    width_px = log_uniform(rng, 2, 16)
    grain_px, middle = log_uniform(rng, 10, 30) + 1.5 * width_px, (side_px / 2, side_px / 2)
    path = crack_path(
        rng, middle, rng.uniform(0, 7), 1.4 * side_px, rng.uniform(0.15, 0.4), grain_px
    )
    path = angular(rng, path, grain_px) if rng.random() < 0.25 else path
    along = (np.arange(len(path)) - len(path) / 2) * STEP_PX + rng.uniform(0, 100)
    thin_px = width_px if rng.random() < 0.5 else width_px / rng.uniform(1.5, 6)
    widths = np.interp(along, (0, log_uniform(rng, 2, 200)), (thin_px, width_px))
    opening = blur(coverage((side_px, side_px), path, widths), rng.uniform(0.3, 1))
    return 1 - np.float32(rng.uniform(0.7, 0.97)) * opening


def _lit(rng: np.random.Generator, dark: np.ndarray, width_px: float) -> np.ndarray:
    """Returns the gains for an opening with a textured floor, and at times a lit lip or a stain.

    Dust may fill a wide one between its shaded walls, and efflorescence may crust any over.
    """
    floor = 1 + rng.uniform(0, 0.15) * clouds(rng, dark.shape, 3)
    if width_px > 4 and rng.random() < 0.3:
        walls = dark - np.roll(blur(dark, 1.2), rng.integers(-1, 2, 2), axis=(0, 1))
        dust = rng.uniform(0.3, 0.7) + 0.12 * clouds(rng, dark.shape, 2 * width_px)
        floor *= np.clip(dust + rng.uniform(0.6, 2) * np.maximum(walls, 0), 0.1, 1)
    gain = 1 - np.clip(dark * floor * rng.uniform(0.45, 0.95), 0, 0.97)
    if rng.random() < 0.15:  # as plain as `draw_crack` makes it
        return blur(1 - np.float32(rng.uniform(0.6, 0.97)) * dark, rng.uniform(0.3, 1))
    if rng.random() < 0.12:
        spread = blur(dark, rng.uniform(1.5, 7))
        spread *= np.exp(0.5 * clouds(rng, dark.shape, rng.uniform(6, 30))) / (spread.max() + 1e-6)
        crust = np.clip((spread - 0.2) * rng.uniform(1, 6), 0, 1)
        sealed = np.clip(clouds(rng, dark.shape, 25), 0, 0.8)
        gain = (gain + (1 - gain) * sealed) * (1 + rng.uniform(0.1, 0.5) * crust)
    if rng.random() < 0.3:
        lip = np.roll(dark, rng.integers(-2, 3, 2), axis=(0, 1))
        gain += rng.uniform(0.05, 0.3) * np.maximum(lip - dark, 0)
    if rng.random() < 0.3:
        halo = blur(dark, rng.uniform(3, 9))
        patchy = 1 + 0.4 * clouds(rng, dark.shape, 14)
        gain *= 1 + rng.uniform(-0.22, 0.18) * patchy * halo / (halo.max() + 1e-6)
    return blur(gain.astype(np.float32), rng.uniform(0.35, 1.1))
