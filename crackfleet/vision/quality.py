"""Judges how much detail blur and exposure have left in a photo, on a grid of small patches.

The thresholds come from training photos that were blurred and dimmed by known amounts.
"""

import cv2
import numpy as np

from crackfleet.records import SHARP_FINEST_PX, Flaw, Quality

PATCH_PX, PATCHES = 96, 6  # a patch's side, and the most patches across and down
BLACK, DIM, WHITE = 7, 30, 252  # grey levels; no crack is found below the first
MOSTLY, NEARLY_ALL = 0.5, 0.9
BURNT_FINEST_PX = 4.0
FEATURELESS = 0.004  # contrast at 4 px, as a share of the grey: sky, or a surface far out of focus
# Sharp concrete has about equal contrast in each octave. A drop below these shares is a blur of
# some 2, 4 and 8 px, which hides cracks up to the widths beside them.
BLURS = ((2, 0.53, 3.0), (4, 0.58, 6.0), (4, 0.42, 12.0))  # the finer step, share, finest px
SHAKEN, SHAKEN_FINEST_PX = 0.55, 8.0  # a moving camera leaves one direction this share of detail
DIAGONAL = 1.2  # a diagonal step is longer, and finds this much more contrast
# A wall's shapes of 16 to 64 px have less than the first median contrast, and a landscape's more
# than the second. A smaller photo than this may be filled by one crack.
BUSY, SCENE_PX = (0.032, 0.042), 1024
ONLY_NOISE = 1.15  # noise has more contrast in each finer octave


def assess(grey: np.ndarray) -> Quality:
    """Returns a grey photo's flaw, if it has one, and the finest crack that it could show."""
    patches = _patches(grey)
    levels, burnt = patches.mean(axis=(1, 2)), (patches >= WHITE).mean(axis=(1, 2)) > MOSTLY
    nothing_px, level = float(max(grey.shape)), float(np.median(levels))
    if level < DIM:
        flaw, finest_px = Flaw.DARK, nothing_px if level < BLACK else (DIM / level) ** 2
    elif burnt.mean() > MOSTLY:
        flaw = Flaw.BURNT_OUT
        finest_px = nothing_px if burnt.mean() > NEARLY_ALL else BURNT_FINEST_PX
    else:
        flaw, finest_px = Flaw.BLURRED, SHARP_FINEST_PX
    usable = patches[(levels >= DIM) & ~burnt] if flaw is Flaw.BLURRED else patches
    finest_px = max(finest_px, _blurred_finest_px(usable if len(usable) else patches))
    return Quality(flaw, round(finest_px, 2)) if finest_px > SHARP_FINEST_PX else Quality()


def _blurred_finest_px(patches: np.ndarray) -> float:
    bends = {step: _bends(patches, step) for step in (2, 4, 8)}
    textured = bends[4].mean(axis=0) > FEATURELESS * patches.mean(axis=(1, 2))
    if textured.mean() < 1 - NEARLY_ALL:
        return BLURS[-1][2]
    shares = {
        step: np.median((bends[step] / (bends[2 * step] + 0.05)).min(axis=0)[textured])
        for step in (2, 4)
    }
    if shares[2] > ONLY_NOISE and shares[4] < 0.7 * shares[2]:
        return BLURS[-1][2]
    hidden = [finest_px for step, share, finest_px in BLURS if shares[step] < share]
    by_direction = np.median(bends[2][:, textured], axis=1) / (1, 1, DIAGONAL, DIAGONAL)
    hidden += [SHAKEN_FINEST_PX] if by_direction.min() < SHAKEN * by_direction.max() else []
    return max(hidden, default=SHARP_FINEST_PX)


def _bends(patches: np.ndarray, step: int) -> np.ndarray:
    """Returns the root mean square second difference at `step` px, as (4 directions, n)."""
    tall = patches.reshape(-1, PATCH_PX)
    small = cv2.resize(tall, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
    small = small.reshape(len(patches), PATCH_PX // step, -1)
    a, b, c = slice(None, -2), slice(1, -1), slice(2, None)
    pairs = ((a, b, c, b), (b, a, b, c), (a, a, c, c), (a, c, c, a))
    curves = [small[:, y, x] + small[:, v, u] - 2 * small[:, b, b] for y, x, v, u in pairs]
    return np.sqrt(np.square(curves).mean(axis=(2, 3)))


def _patches(grey: np.ndarray) -> np.ndarray:
    if min(grey.shape) < PATCH_PX:
        grey = np.pad(grey, [(0, max(PATCH_PX - side, 0)) for side in grey.shape], "symmetric")
    tops, lefts = (
        np.linspace(0, side - PATCH_PX, min(PATCHES, side // PATCH_PX + 1), dtype=int) // 8 * 8
        for side in grey.shape
    )
    patches = [grey[y : y + PATCH_PX, x : x + PATCH_PX] for y in tops for x in lefts]
    return np.array(patches, np.float32)


def busyness(grey: np.ndarray) -> float:
    """Returns 0 for a photo that is mostly one surface, up to 1 for a landscape."""
    if min(grey.shape) < SCENE_PX:
        return 0.0
    small = cv2.resize(grey[::4, ::4], None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    shades = np.log(small.astype(np.float32) + 12)
    shapes = cv2.GaussianBlur(shades, (0, 0), 1) - cv2.GaussianBlur(shades, (0, 0), 4)
    return float(np.interp(np.median(abs(shapes)), BUSY, (0, 1)))
