"""Compares how wide a stretch of a crack looks in two photos, at equal blur and tone.

The pores and the grain beside a crack do not grow, so how they changed tells how the photos differ.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from crackfleet.geometry import normals
from crackfleet.matching.strips import Strip, StripPair
from crackfleet.vision.measure import widths_at

BAND = 0.3, 1.3  # radians a pixel: the waves of the grain, across the crack, that are compared
WEAKEST = 0.03  # of a spectrum's peak; weaker waves may be noise
MOST_BLUR_PX, MOST_GAIN = 5, 4
FEWEST_POINTS = 5
LIPS_PX, FAR_PX = np.array([2, 3.5, 5]), np.array([14, 20, 26])  # beyond the crack's edge
# Where a crack gains more than this, it is as dark as a gap. A band that takes less than these
# shares of the light that was there, and of what the crack's middle takes, is damp or dirt.
PALE_GAIN_PX, GAP_SHARES = 1.2, ((0.37, 0.48), (0.5, 0.64))


class Difference(NamedTuple):
    """How the later photo's grain differs from the earlier's."""

    blur_px: float  # negative if it is sharper
    gain: float  # of its contrast


class Widths(NamedTuple):
    """A stretch's apparent widths, in its strips' pixels."""

    wider: float  # the greater of the two
    darkness: float  # the share of light that the wider one takes at its middle
    change: float
    toned: float  # the change at equal contrast
    skirt: float  # the change in how much darker the lips are than the surface further off


def difference(reliefs: list[np.ndarray]) -> Difference:
    """Fits a blur and a gain to the ratio of the two photos' spectra."""
    waves = 2 * np.pi * np.fft.rfftfreq(len(reliefs[0]))
    powers = np.array(
        [(abs(np.fft.rfft(one[:, ::2], axis=0)) ** 2).mean(axis=1) for one in reliefs]
    )
    used = (waves > BAND[0]) & (waves < BAND[1])
    used &= (powers > WEAKEST * powers.max(axis=1, keepdims=True)).all(axis=0)
    if used.sum() < 3:
        return Difference(0, 1)
    slope, level = np.polyfit(waves[used] ** 2, np.log(powers[1, used] / powers[0, used]), 1)
    blur_px = math.copysign(min(math.sqrt(abs(slope)), MOST_BLUR_PX), -slope)
    return Difference(blur_px, float(np.clip(math.exp(level / 2), 1 / MOST_GAIN, MOST_GAIN)))


def apparent_widths(pair: StripPair, change: Difference) -> Widths | None:
    """Returns the widths once the sharper strip is as blurred as the other."""
    strips = pair.earlier, pair.later
    reach_px = max(strip.width_px for strip in strips) * 0.8 + 4 + abs(change.blur_px)
    greys, plain, toned = [], [], []
    for strip, sign in zip(strips, (1, -1), strict=True):
        blur_px = max(sign * change.blur_px, 0.01)
        grey: np.ndarray = cv2.GaussianBlur(strip.grey, (1, 0), 0, sigmaY=blur_px)
        plain.append(_widths(grey, strip, reach_px))
        if (gain := change.gain**sign) > 1:
            grey = gain * grey + (1 - gain) * _level(grey, strip, reach_px + FAR_PX)
        toned.append(_widths(grey, strip, reach_px) if gain > 1 else plain[-1])
        greys.append(grey)
    both = np.isfinite([*plain, *toned]).all(axis=0)
    if both.sum() < FEWEST_POINTS:
        return None

    def darkness(number: int, away_px: np.ndarray | float) -> float:
        own = greys[number], strips[number]
        return 1 - _level(*own, away_px) / _level(*own, reach_px + FAR_PX)

    usual = np.median(np.array(plain)[:, both], axis=1)
    wider, edge_px = int(usual.argmax()), usual.max() / 2 + abs(change.blur_px)
    gained, before = (darkness(number, usual.sum() / 4) for number in (wider, 1 - wider))
    middle = darkness(wider, 0)
    shares = (gained - before) / (1 - before), gained / max(middle, 0.01)
    is_gap = min(np.interp(own, ends, (0, 1)) for own, ends in zip(shares, GAP_SHARES, strict=True))
    changes = np.array([np.median((later - earlier)[both]) for earlier, later in (plain, toned)])
    changes = is_gap * changes + (1 - is_gap) * changes.clip(-PALE_GAIN_PX, PALE_GAIN_PX)
    skirt = darkness(1, edge_px + LIPS_PX) - darkness(0, edge_px + LIPS_PX)
    return Widths(float(usual.max()), middle, changes[0], changes[1], skirt)


def _widths(grey: np.ndarray, strip: Strip, reach_px: float) -> np.ndarray:
    return widths_at(cv2.convertScaleAbs(np.maximum(grey, 0)), strip.line, reach_px)


def _level(grey: np.ndarray, strip: Strip, away_px: np.ndarray | float) -> float:
    """Returns the mean grey at these distances from the crack's middle, on both sides."""
    across = normals(strip.line)[:, None] * np.outer(away_px, (-1, 1)).reshape(-1, 1)
    spots = (strip.line[:, None] + across).astype(np.float32)
    return (
        cv2.mean(cv2.remap(grey, spots, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE))[0]
        + 1e-3
    )
