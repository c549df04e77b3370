"""Makes lines of known class for the second look, by drawing them or by altering real cracks."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from crackfleet.records import CRACK, LineKind
from crackfleet.synthetic import lookalikes
from crackfleet.synthetic.cracks import plain_crack, random_crack
from crackfleet.synthetic.marks import pen, spray
from crackfleet.synthetic.stains import trickle, twig_shadow
from crackfleet.synthetic.strokes import crack_path, log_uniform
from crackfleet.texture.views import HUE_REDUCTION
from crackfleet.training.augment import UNIT_GAIN, any_of, as_overlay, lifted
from crackfleet.training.texture.lines import Line, Photo, dark_lines, lines_of

OVERLAY_PX, NEAR_MIDDLE_PX, SHORTEST_BENT_PX = 416, 90, 70
PLAIN_SHARE = 0.35  # of the generated cracks
LIFTED_SHARE, BENT_SHARE = 0.25, 0.4  # of the lines that are drawn, those made of real cracks
DRAWN: dict[LineKind, dict[lookalikes.Draw, float]] = {
    LineKind.JOINT: {
        lookalikes.seam: 0.45,
        lookalikes.formwork: 0.2,
        lookalikes.joint: 0.15,
        lookalikes.paving: 0.2,
    },
    LineKind.MARK: {pen: 0.58, spray: 0.4, lookalikes.lettering: 0.02},
    LineKind.STAIN: {trickle: 0.8, lookalikes.streaks: 0.1, lookalikes.blemishes: 0.1},
    LineKind.SHADOW: {twig_shadow: 0.85, lookalikes.shadow: 0.15},
    LineKind.OTHER: {
        lookalikes.pit: 0.35,
        lookalikes.twigs: 0.2,
        lookalikes.cable: 0.1,
        lookalikes.fittings: 0.15,
        lookalikes.relief: 0.2,
    },
}
DRAWN_CLASSES: list[str] = [*[CRACK] * 6, *[LineKind.JOINT] * 4, *[LineKind.MARK] * 2, *DRAWN]


def drawn_lines(real_cracks: Sequence[Line], rng: np.random.Generator) -> list[Line]:
    """Draws an overlay of a random class, and returns the lines near its middle.

    Some cracks are real ones, lifted off their photos.
    """
    label = any_of(rng, DRAWN_CLASSES)
    if label in (CRACK, LineKind.JOINT) and real_cracks and rng.random() < BENT_SHARE:
        return bent(rng, any_of(rng, real_cracks), label)
    if label != CRACK:
        gain = lookalikes.random_lookalike(rng, (OVERLAY_PX,) * 2, DRAWN[LineKind(label)])
    elif real_cracks and rng.random() < LIFTED_SHARE:
        real = any_of(rng, real_cracks)
        mask, points = np.zeros_like(real.photo.grey), real.points.round().astype(np.int32)
        cv2.polylines(mask, [points], False, 255, round(1.5 * real.widths_px.max()) + 4)
        return [real._replace(photo=Photo(lifted(real.photo.grey, mask)))]
    elif rng.random() < PLAIN_SHARE:
        gain = plain_crack(rng, OVERLAY_PX)
    else:
        gain = random_crack(rng, OVERLAY_PX)[0]
    overlay = as_overlay(gain)
    depth = 1 - np.quantile(overlay[::2, ::2], 0.004) / UNIT_GAIN
    lines = lines_of(label, Photo(overlay), dark_lines(overlay, max(0.4 * depth, 0.035)))
    near = [(line, np.hypot(*(line.points - OVERLAY_PX / 2).T) < NEAR_MIDDLE_PX) for line in lines]
    kept = [
        Line(label, line.photo, line.points[own], line.widths_px[own])
        for line, own in near
        if own.any()
    ]
    return sorted(kept, key=lambda line: -len(line.points))[:2]


def bent(rng: np.random.Generator, real: Line, label: str) -> list[Line]:
    """Shears a real crack's photo so that the crack runs straight, as a joint, or along a new path.

    Were all real lines cracks and all joints drawn, the network would learn to tell just that.
    """
    points = real.points - real.points.mean(axis=0)
    axes = np.linalg.eigh(np.cov(points.T))[1][:, ::-1]
    along, aside = (points @ axes)[np.argsort(points @ axes[:, 0])].T
    if (span := np.ptp(along)) < SHORTEST_BENT_PX or abs(np.diff(aside)).max() > 8:
        return []
    columns, width_px = np.arange(OVERLAY_PX), float(np.median(real.widths_px))
    x = along[0] + abs((columns + rng.uniform(0, 2 * span)) % (2 * span) - span)  # to and fro
    y = gaussian_filter1d(np.interp(x, along, aside), rng.uniform(1, 3) + width_px / 3)
    course = np.zeros(OVERLAY_PX)
    if label == CRACK:
        path = crack_path(
            rng, (0, 0), 0, 2 * OVERLAY_PX, rng.uniform(0.15, 0.35), 10 + 2 * width_px
        )
        course = np.interp(columns - OVERLAY_PX / 2, np.maximum.accumulate(path[:, 0]), path[:, 1])
    rows = columns[:, None] - OVERLAY_PX / 2 - course
    if label != CRACK and rng.random() < 0.3:  # several side by side
        apart_px = 3 * width_px + log_uniform(rng, 8, 70)
        rows = np.where(rows < -apart_px / 2, rows + apart_px, rows)
    source = np.dstack(np.broadcast_arrays(x, rows + y)) @ axes.T + real.points.mean(axis=0)
    small = source[::HUE_REDUCTION, ::HUE_REDUCTION] / HUE_REDUCTION
    grey, rgb = _resampled(real.photo.grey, source), _resampled(real.photo.rgb, small)
    middle = slice(OVERLAY_PX // 2 - 60, OVERLAY_PX // 2 + 60, 4)
    line = np.column_stack([columns, course + OVERLAY_PX / 2])[middle]
    return [Line(label, Photo(grey, rgb), line, np.full(len(line), width_px))]


def _resampled(image: Any, source: np.ndarray) -> np.ndarray:
    return cv2.remap(
        image, source.astype(np.float32), None, cv2.INTER_CUBIC, None, cv2.BORDER_REFLECT
    )
