"""Patch graphs the plain way: scikit-image patch by patch, and a dense matrix.

It is the reference of the tests, and the baseline of `benchmarks.graphs`.
"""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import entropy
from skimage.feature import graycomatrix, graycoprops
from skimage.filters import sobel

TEXTURE = ("energy", "contrast", "correlation", "homogeneity")


def plain_features(grey: np.ndarray, patch_px: int) -> np.ndarray:
    down, across = (4 * sobel(grey.astype(float), axis=axis, mode="mirror") for axis in (0, 1))
    magnitude = np.hypot(across, down)
    direction = np.round(np.arctan2(down, across) / (np.pi / 8)).astype(int) % 8
    features = np.empty((*(side // patch_px for side in grey.shape), 8))
    for row, column in np.ndindex(features.shape[:2]):
        at = np.s_[
            row * patch_px : (row + 1) * patch_px, column * patch_px : (column + 1) * patch_px
        ]
        weights = np.bincount(direction[at].ravel(), magnitude[at].ravel())
        matrix = graycomatrix(grey[at] // 8, [1], [0, np.pi / 2], 32, symmetric=True, normed=True)
        features[row, column] = (
            grey[at].mean(),
            grey[at].var(),
            magnitude[at].mean(),
            entropy(weights, base=2) if weights.any() else 0,
            *(graycoprops(matrix, name).mean() for name in TEXTURE),
        )
    return features


def dense_adjacency(nodes: np.ndarray, patch_px: int) -> np.ndarray:
    """D^-1/2 (A + I) D^-1/2 from (rows, columns, 8) standardised features."""
    centres = np.argwhere(np.ones(nodes.shape[:2])) * patch_px
    flat = nodes.reshape(len(centres), -1)
    sigma = flat.std(axis=0).mean()
    near = cdist(centres, centres) <= 3 * patch_px
    joined = np.exp(-cdist(flat, flat) / sigma**2) * near + np.eye(len(flat))
    scale = joined.sum(axis=1) ** -0.5
    return scale[:, None] * joined * scale
