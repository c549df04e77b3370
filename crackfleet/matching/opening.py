"""Measures how far the two sides of a crack moved between two photos. Light cannot move them.

The grain on both sides is fitted with one affine map, for the camera, and a jump at the crack.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from crackfleet.matching.strips import Strip

CLEAR_PX = 4  # beyond the crack's edge, where chipped lips and their shadows lie
BLUR_REACH = 1.5  # and this many times the blur, which spreads them
SEARCH_PX = 16  # how far a side may lie from where the match puts it
GRAIN_PX, FLAT = 0.9, 0.002  # the blur against noise; a share of contrast that is no grain
MIN_SIDE_PIXELS = 600
# Each side's grain must correlate by this much, and by this many standard deviations of chance.
MIN_AGREEMENT, BEYOND_CHANCE = 0.18, 5.5
USUAL_STRAIN, MOST_STRAIN = 0.015, 0.25  # that the match leaves between the two strips
ALIKE_PIXELS = 12  # this many neighbouring pixels of grain count as one
STEPS, LEAST_STIFFNESS = 3, 1e-3
NOISE_ALLOWANCE = 1.5  # real sides are not flat, so they scatter by more than the fit says
MOST_PIXELS = 12_000  # of a larger strip, every second row and column is used


class Movement(NamedTuple):
    """How the sides of a stretch moved, in its strips' pixels."""

    jump: np.ndarray  # along the crack, positive if the far side went to the right; and across it
    error: np.ndarray  # one standard error of each, from the noise of the grain alone
    agreement: float  # the correlation of the two photos' grain


class Sides(NamedTuple):
    """The surface on both sides of a strip's crack."""

    signs: np.ndarray  # -1 above the crack, 1 below it, and 0 where there is no surface
    clear_px: np.ndarray  # how far each pixel lies from the crack's lips
    relief: np.ndarray  # the share by which each pixel is lighter than those around it


def sides_of(strip: Strip, width_px: float) -> Sides:
    """Returns the surface beside a crack of this width.

    Whatever runs along the crack, such as a damp edge or its own blur, is taken out of the relief.
    """
    height, width = strip.grey.shape
    signs, line = np.full((height, width), -1, np.int8), strip.line.round().astype(np.int32)
    line = np.vstack([(-width, line[0, 1]), line, (2 * width, line[-1, 1])])
    cv2.fillPoly(signs, [np.vstack([line, (2 * width, height), (-width, height)])], 1)
    cv2.polylines(signs, [line], False, 0)
    clear_px = cv2.distanceTransform(signs.view(np.uint8), cv2.DIST_L2, 3) - (
        width_px / 2 + CLEAR_PX
    )
    signs *= (clear_px > 0) & (cv2.erode(strip.shown, np.ones((3, 3), np.uint8)) > 0)
    mask = abs(signs).astype(np.float32)
    level = cv2.blur(strip.grey * mask, (13, 13)) / np.maximum(cv2.blur(mask, (13, 13)), 1e-3)
    relief = (strip.grey - level) / (level + 4)
    bands = (clear_px * signs).astype(int) * 3 + signs
    bands -= bands.min()
    means = np.bincount(bands.ravel(), relief.ravel()) / np.maximum(np.bincount(bands.ravel()), 1)
    return Sides(signs, clear_px, (relief - means.astype(np.float32)[bands]) * mask)


def movement(both: list[Sides], blur_px: float) -> Movement | None:
    """Returns how the sides moved, or None if one has no grain that both photos show.

    The later photo is more blurred by `blur_px`, or the earlier one if that is negative.
    """
    sides = [own.signs * (own.clear_px > BLUR_REACH * abs(blur_px)) for own in both]
    if any(np.count_nonzero(own == side) < MIN_SIDE_PIXELS for own in sides for side in (-1, 1)):
        return None
    blurs = (math.hypot(GRAIN_PX, max(sign * blur_px, 0)) for sign in (1, -1))
    fine = list(map(_evened, (own.relief for own in both), sides, blurs, strict=True))
    halves = [own[::2, ::2] for own in sides]
    coarse = [_evened(cv2.pyrDown(a), own, 0.7) for a, own in zip(fine, halves, strict=True)]
    above, below = (_shift(coarse, halves, side) for side in (-1, 1))
    # The rows say how a pixel moves by: its x, its y, a constant, and its side.
    terms = np.array([(0, 0), (0, 0), (above + below) / 2, (below - above) / 2], np.float32)
    rough = _fit(coarse, halves[1], terms)
    terms[2:] *= 2
    found = [rough._replace(jump=2 * rough.jump, error=2 * rough.error)] if rough else []
    found += filter(None, [_fit(fine, sides[1], terms)] if np.isfinite(terms).all() else [])
    return min(found, key=lambda one: one.error[1], default=None)


def _evened(relief: np.ndarray, sides: np.ndarray, blur_px: float) -> np.ndarray:
    """Returns the grain at an even contrast, so that no pore or stain outweighs the rest."""
    mask = (sides != 0).astype(np.float32)
    grain = cv2.GaussianBlur(relief * mask, (2 * round(2.2 * blur_px) + 1,) * 2, blur_px) * mask
    power = cv2.blur(grain * grain, (15, 15)) / np.maximum(cv2.blur(mask, (15, 15)), 1e-3)
    return grain / (np.sqrt(abs(power)) + FLAT)


def _shift(grains: list[np.ndarray], sides: list[np.ndarray], side: int) -> np.ndarray:
    """Returns the x, y by which one side of the later strip lies best on the earlier."""
    first, second = (grain * (own == side) for grain, own in zip(grains, sides, strict=True))
    reach = SEARCH_PX // 2
    padded = np.pad(first, reach)
    likeness = cv2.matchTemplate(padded, second, cv2.TM_CCORR)
    nearness = cv2.getGaussianKernel(2 * reach + 1, reach, cv2.CV_32F)
    return np.subtract(cv2.minMaxLoc(likeness * nearness * nearness.T)[3], reach)


def _fit(grains: list[np.ndarray], sides: np.ndarray, terms: np.ndarray) -> Movement | None:
    """Improves `terms` in place by Gauss and Newton's method, with less weight on misfits."""
    (earlier, later), step = map(_with_slopes, grains), 1 + (sides.size > MOST_PIXELS)
    rows, columns = step * np.array(np.nonzero(sides[::step, ::step]))
    places = np.array([columns, rows], np.float32)
    middle = np.array(sides.shape[::-1], np.float32)[:, None] / 2
    basis = np.vstack([places - middle, np.ones(len(rows), np.float32), sides[rows, columns]])
    wanted, *own_slopes = later[rows, columns].T
    own, alike = np.vstack([basis * slope for slope in own_slopes]), ALIKE_PIXELS / step**2
    for _ in range(STEPS):
        x, y = (places + terms.T @ basis)[:, None]
        seen, *slopes = cv2.remap(earlier, x, y, cv2.INTER_LINEAR)[0].T
        misfit, theirs = wanted - seen, np.vstack([basis * slope for slope in slopes])
        weights = (seen != 0) / (1 + misfit * misfit)
        variance = alike * np.mean(weights * misfit**2) + 1e-3
        stiffness = variance * np.tile([1, 1, 0, 0], 2) / USUAL_STRAIN**2
        # Noise in one photo's slopes would slow the steps, so each is multiplied by the other's.
        normal = (own * weights) @ theirs.T
        normal = (normal + normal.T) / 2 + np.diag(stiffness)
        if not np.linalg.eigvalsh(normal)[0] > LEAST_STIFFNESS:
            return None
        pull = (own + theirs) @ (weights * misfit) / 2 - stiffness * terms.T.ravel()
        terms += np.linalg.solve(normal, pull).reshape(2, 4).T
    agreements = []
    for side in (basis[3] * (seen != 0) == sign for sign in (-1, 1)):
        agreements.append(_correlation(wanted[side], seen[side]))
        if agreements[-1] < max(MIN_AGREEMENT, BEYOND_CHANCE * np.sqrt(alike / (side.sum() + 1))):
            return None
    errors = 2 * np.sqrt(np.diag(np.linalg.inv(normal))[[3, 7]] * variance)
    found = Movement(terms[3].astype(float) * (2, -2), NOISE_ALLOWANCE * errors, min(agreements))
    return found if abs(terms[:2]).max() <= MOST_STRAIN else None


def _with_slopes(grain: np.ndarray) -> np.ndarray:
    """Returns (rows, columns, 3): the grain, and its slopes in x and in y."""
    slopes = (cv2.Sobel(grain, -1, *axis, ksize=1, scale=0.5) for axis in ((1, 0), (0, 1)))
    return cv2.merge([grain, *slopes])


def _correlation(one: np.ndarray, other: np.ndarray) -> float:
    return float(one @ other / np.sqrt((one @ one) * (other @ other) + 1e-9))
