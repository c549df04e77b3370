"""Changes a surface as the years do: a crack that opens, and weather that only seems to open it."""

import cv2
import numpy as np

from crackfleet.geometry import normals
from crackfleet.synthetic.cracks import draw_crack
from crackfleet.synthetic.strokes import blur
from crackfleet.synthetic.surfaces import clouds, to_grey


def pulled_open(
    grey: np.ndarray, path: np.ndarray, opening_px: float, reach_px: int = 200
) -> np.ndarray:
    """Moves the two sides of a path apart. The gap repeats whatever lies on the path.

    The sides move as a whole for half the reach, and ever less from there on.
    """
    low = np.maximum(path.min(axis=0).astype(int) - reach_px, 0)
    high = np.minimum(path.max(axis=0).astype(int) + reach_px, grey.shape[::-1])
    box, line = np.s_[low[1] : high[1], low[0] : high[0]], path - low
    along = np.r_[0, np.hypot(*np.diff(line, axis=0).T).cumsum()]
    stops = np.linspace(0, along[-1], max(round(along[-1]), 2))
    line = np.column_stack([np.interp(stops, along, own) for own in line.T]).astype(np.float32)
    nearest = _nearest(line, grey[box].shape)
    across = normals(cv2.GaussianBlur(line, (1, 0), 0, sigmaY=60, borderType=cv2.BORDER_REPLICATE))[
        nearest
    ]
    places = np.indices(nearest.shape, np.float32)[::-1].transpose(1, 2, 0)
    away = places - line[nearest]
    away_px = np.hypot(away[..., 0], away[..., 1])
    aside_px = (away * normals(line)[nearest]).sum(axis=2)
    is_tip = (nearest == 0) | (nearest == len(line) - 1)  # beyond a tip, the surface is whole
    side = np.where(is_tip, (away * across).sum(axis=2) / (away_px + 1e-3), np.sign(aside_px))
    moved_px = np.minimum(away_px, opening_px / 2) * np.clip(2 - 2 * away_px / reach_px, 0, 1)
    source = (places - across * (side * moved_px)[..., None]).astype(np.float32)
    grey = grey.copy()
    grey[box] = cv2.remap(grey[box], source, None, cv2.INTER_CUBIC, None, cv2.BORDER_REFLECT)
    return grey


def opened_crack(
    surface: np.ndarray, path: np.ndarray, first_px: float, width_px: float
) -> np.ndarray:
    """Draws a crack that was once `first_px` wide, and whose sides have since moved apart."""
    moved = pulled_open(surface, path, width_px - first_px) if width_px > first_px else surface
    return draw_crack(moved, path, width_px, blur_px=0.5)


def _nearest(line: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Returns the index of the line's nearest point to each pixel."""
    free, (x, y) = (
        np.ones(shape, np.uint8),
        line.round().astype(int).clip(0, np.subtract(shape[::-1], 1)).T,
    )
    free[y, x] = 0
    labels: np.ndarray = cv2.distanceTransformWithLabels(
        free, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )[1]
    points = np.zeros(labels.max() + 1, int)
    points[labels[y, x]] = np.arange(len(line))
    return points[labels]


def damp(
    grey: np.ndarray,
    paths: list[np.ndarray],
    reach_px: float,
    darkening: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """Darkens the edges of cracks unevenly, as water does that is slow to dry there."""
    band = np.zeros(grey.shape, np.uint8)
    cv2.polylines(
        band, [path.round().astype(np.int32) for path in paths], False, 255, round(2 * reach_px)
    )
    wet = blur(band, reach_px / 3) / np.float32(255) * (1 + 0.2 * clouds(rng, grey.shape, 60))
    return to_grey(grey * (1 - darkening * wet))


def hazy(grey: np.ndarray, contrast: float) -> np.ndarray:
    return cv2.convertScaleAbs(grey, alpha=contrast, beta=(1 - contrast) * cv2.mean(grey)[0])


def raked(grey: np.ndarray, heading: float, strength: float) -> np.ndarray:
    """Lights the surface from one side. Dark spots are taken for hollows, and cast shade."""
    height = blur(grey.astype(np.float32), 1.2) / (cv2.mean(grey)[0] + 1)
    x, y = (cv2.Sobel(height, -1, *axis, ksize=1) for axis in ((1, 0), (0, 1)))
    slope = np.float32(np.cos(heading)) * x + np.float32(np.sin(heading)) * y
    return to_grey(grey * (1 + np.clip(strength * slope, -0.35, 0.2)))


def weathered(grey: np.ndarray, paths: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """Shows a surface on another day: perhaps in low sun, in haze, or with damp cracks."""
    if rng.random() < 0.3:
        grey = damp(grey, paths, rng.uniform(6, 16), rng.uniform(0.1, 0.3), rng)
    if rng.random() < 0.5:
        grey = raked(grey, rng.uniform(0, 2 * np.pi), rng.uniform(0.3, 1))
    return hazy(grey, rng.uniform(0.65, 1)) if rng.random() < 0.4 else grey
