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
# Strong blur passes in part for a loss of contrast. From this product of the blur and the gain's
# logarithm on, the gain is ever less likely to be haze.
MISTAKEN_GAIN = 0.2, 0.4
SAME_LIGHT = 0.7, 0.9  # grain that agrees this well was lit alike
BLACK = 0.92  # no crack takes a greater share of the light
FEWEST_POINTS = 5
BESIDE_PX = np.array([2.5, 4, 6, 9, 13, 18, 26])  # damp is read this far beyond the crack's edge
FAR_PX = np.array([14, 20, 26])  # and the surface this far
SHARED_DAMP = 0.5  # of the damp in both photos, which may still differ right at the lips
# Where a crack gains more than this, it is as dark as a gap. A band that takes less than these
# shares of the light that was there, and of what the crack's middle takes, is damp or dirt.
PALE_GAIN_PX, GAP_SHARES = 1.2, ((0.36, 0.46), (0.5, 0.64))


class Difference(NamedTuple):
    """How the later photo's grain differs from the earlier's."""

    blur_px: float  # negative if it is sharper
    gain: float  # of its contrast


class Widths(NamedTuple):
    """A stretch's apparent widths, in its strips' pixels."""

    wider: float  # the greater of the two
    darkness: float  # the share of light that the wider one takes at its middle
    change: float  # with only as much contrast restored as haze is shown to have taken
    toned: float  # the change at equal contrast of the grain
    damp: float  # the share of light that had to be made up beside the crack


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


def apparent_widths(pair: StripPair, change: Difference, agreement: float) -> Widths | None:
    """Returns the widths once both strips are dry, and equally blurred and hazy."""
    strips, blur_px = (pair.earlier, pair.later), abs(change.blur_px)
    width_px = max(strip.width_px for strip in strips)
    reach_px, beside_px = 0.8 * width_px + 4 + blur_px, width_px / 2 + blur_px + BESIDE_PX
    views = [
        _View(strip, max(sign * change.blur_px, 0.01), beside_px, reach_px)
        for strip, sign in zip(strips, (1, -1), strict=True)
    ]
    gains = change.gain, 1 / change.gain
    haze = _haze(change, views[1].darkness(0) / views[0].darkness(0), agreement)
    tones = (1, 1), (haze, 1 / haze), gains
    widths = np.array([list(map(_View.widths, views, own, strict=True)) for own in tones])
    both = np.isfinite(widths).all(axis=(0, 1))
    if both.sum() < FEWEST_POINTS:
        return None
    usual = np.median(widths[0][:, both], axis=1)
    wider = int(usual.argmax())
    gained, before = (views[n].darkness(usual.sum() / 4, gains[n]) for n in (wider, 1 - wider))
    middle = views[wider].darkness(0, gains[wider])
    shares = (gained - before) / (1 - before), gained / middle
    is_gap = min(np.interp(own, ends, (0, 1)) for own, ends in zip(shares, GAP_SHARES, strict=True))
    changes = np.median((widths[1:, 1] - widths[1:, 0])[:, both], axis=1)
    changes = is_gap * changes + (1 - is_gap) * changes.clip(-PALE_GAIN_PX, PALE_GAIN_PX)
    dry = np.array([view.dryness for view in views])
    damp = math.hypot(np.ptp(dry, axis=0).max(), SHARED_DAMP * (1 - dry[:, 0].min()))
    darkness = 1 - (1 - middle) * dry[wider, 0]
    return Widths(float(usual.max()), darkness, changes[0], changes[1], damp)


def _haze(change: Difference, paling: float, agreement: float) -> float:
    """Returns the part of the grain's gain that holds for the crack too.

    Other light changes only the grain, and its pattern. Haze keeps that, and pales the crack.
    """
    shown = np.interp(agreement, SAME_LIGHT, (np.median([1, paling, change.gain]), change.gain))
    return float(np.interp(-change.blur_px * math.log(change.gain), MISTAKEN_GAIN, (shown, 1)))


class _View:
    """A strip that is blurred by `blur_px`, and lightened where it is darker near its crack."""

    def __init__(
        self, strip: Strip, blur_px: float, beside_px: np.ndarray, reach_px: float
    ) -> None:
        grey = cv2.GaussianBlur(strip.grey, (1, 0), 0, sigmaY=blur_px)
        levels = np.array([_level(grey, strip, away_px) for away_px in beside_px])
        self.dryness = np.minimum(levels / levels[-1], 1)  # the share of light at each distance
        free = np.ones(grey.shape, np.uint8)
        cv2.polylines(free, [strip.line.round().astype(np.int32)], False, 0)
        distances = cv2.distanceTransform(free, cv2.DIST_L2, 3)
        self._grey = grey / np.interp(distances, beside_px, self.dryness).astype(np.float32)
        self._strip, self._reach_px = strip, reach_px
        self._surface = _level(self._grey, strip, reach_px + FAR_PX)
        self._most_gain = BLACK / self._taken(0)
        self._widths: dict[float, np.ndarray] = {}

    def darkness(self, away_px: float, gain: float = 1) -> float:
        """Returns the share of light that is missing this far from the crack's middle."""
        return self._taken(away_px) * self._limited(gain)

    def widths(self, gain: float) -> np.ndarray:
        """Returns the width at each point, once the contrast is raised by `gain`."""
        if (gain := self._limited(gain)) not in self._widths:
            grey = np.maximum(self._surface + gain * (self._grey - self._surface), 0)
            self._widths[gain] = widths_at(
                cv2.convertScaleAbs(grey), self._strip.line, self._reach_px
            )
        return self._widths[gain]

    def _taken(self, away_px: float) -> float:
        return max(1 - _level(self._grey, self._strip, away_px) / self._surface, 0.01)

    def _limited(self, gain: float) -> float:
        return max(min(gain, self._most_gain), 1)


def _level(grey: np.ndarray, strip: Strip, away_px: np.ndarray | float) -> float:
    """Returns the mean grey at these distances from the crack's middle, on both sides."""
    across = normals(strip.line)[:, None] * np.outer(away_px, (-1, 1)).reshape(-1, 1)
    spots = (strip.line[:, None] + across).astype(np.float32)
    return (
        cv2.mean(cv2.remap(grey, spots, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE))[0]
        + 1e-3
    )
