"""Generates things that are taken for cracks, as float32 gains to multiply a surface by."""

from collections.abc import Callable, Mapping

import cv2
import numpy as np

from crackfleet.synthetic.marks import pen, spray
from crackfleet.synthetic.stains import trickle, twig_shadow
from crackfleet.synthetic.strokes import (
    STEP_PX,
    blur,
    coverage,
    crack_path,
    curve,
    log_uniform,
    wobble,
)
from crackfleet.synthetic.surfaces import ImageShape, clouds

type Draw = Callable[[np.random.Generator, ImageShape], np.ndarray]


def _line(rng: np.random.Generator, shape: ImageShape, bend: float = 0.0) -> np.ndarray:
    """Returns a line across the image that turns by `bend` radians over its length."""
    count = int(1.6 * max(shape) / STEP_PX)
    headings = rng.uniform(0, 2 * np.pi) + np.linspace(0, bend, count)
    return curve(rng.uniform(0.25, 0.75, 2) * shape[::-1], headings)


def _across(line: np.ndarray) -> np.ndarray:
    dx, dy = line[-1] - line[0]
    return np.array([-dy, dx]) / np.hypot(dx, dy)


def _side_of(line: np.ndarray, shape: ImageShape) -> np.ndarray:
    """Returns an image that is 1 on one side of the line and 0 on the other."""
    outline = np.vstack([line[::4], line[[-1, 0]] + 3 * max(shape) * _across(line)])
    return cv2.fillPoly(np.zeros(shape, np.float32), [outline.round().astype(np.int32)], 1.0)


def joint(rng: np.random.Generator, shape: ImageShape) -> np.ndarray:
    """Draws straight grooves or saw cuts, which may meet at a right angle."""
    line, width_px = _line(rng, shape), log_uniform(rng, 0.7, 18)
    widths = width_px * np.exp(rng.uniform(0, 0.14) * wobble(rng, len(line), 12))
    dark = coverage(shape, line, widths)
    if rng.random() < 0.4:
        middle = line[len(line) // 2]
        crossing = (line - middle)[:, ::-1] * (1, -1) + middle
        count = int(rng.choice([0.5, 1]) * len(line))
        dark = np.maximum(dark, coverage(shape, crossing[:count], width_px))
    lip = coverage(shape, line + _across(line) * (width_px / 2 + 1), 1.5)
    gain = 1 - rng.uniform(0.25, 0.9) * dark + rng.uniform(0, 0.2) * lip
    return blur(gain, rng.uniform(0.5, 1.3))


def formwork(rng: np.random.Generator, shape: ImageShape) -> np.ndarray:
    """Draws the ragged but straight ridges that boards leave, and the change of tone at each."""
    line, gain = _line(rng, shape), np.ones(shape, np.float32)
    across, count, spacing_px = _across(line), len(line), log_uniform(rng, 25, 160)
    for board in range(rng.integers(1, 5)):
        ragged = rng.uniform(0, 0.5) * wobble(rng, count, rng.uniform(5, 25))
        edge = line + np.outer((board - 1) * spacing_px + ragged, across)
        width_px = log_uniform(rng, 0.7, 7)
        widths = width_px * np.exp(0.35 * wobble(rng, count, 12))
        fading = rng.uniform(0.1, 0.6) * wobble(rng, count, rng.uniform(8, 70))
        patchy = np.clip(0.7 + fading, 0, 1.2)
        gain *= 1 - rng.uniform(0.08, 0.6) * coverage(shape, edge, widths, patchy)
        gain *= 1 + rng.uniform(0, 0.25) * coverage(shape, edge + across * (width_px + 0.5), widths)
        if rng.random() < 0.3:  # stained by what leaked between the boards
            gain *= 1 - rng.uniform(0, 0.25) * blur(coverage(shape, edge, 10.0, patchy), 4)
        gain *= 1 + rng.normal(0, 0.05) * _side_of(edge, shape)
    return blur(gain, rng.uniform(0.5, 1.3))


def seam(rng: np.random.Generator, shape: ImageShape) -> np.ndarray:
    """Draws a weathered formwork seam or an open joint. It wavers, but keeps to a straight line."""
    line, is_open = _line(rng, shape), rng.random() < 0.35
    across, count = _across(line), len(line)
    width_px = log_uniform(rng, 3, 20) if is_open else log_uniform(rng, 0.6, 5)
    waver = rng.uniform(0.2, 0.8) * wobble(rng, count, rng.uniform(10, 50))
    edge = line + np.outer(waver * (1 + width_px / 12), across)
    widths = width_px * np.exp(rng.uniform(0.05, 0.25) * wobble(rng, count, 10 + 4 * width_px))
    fading = 0 if is_open else rng.uniform(0.1, 0.4)
    patchy = np.clip(1 + fading * wobble(rng, count, rng.uniform(8, 60)), 0, 1.05)
    darkness = rng.uniform(0.5, 0.92) if is_open else rng.uniform(0.1, 0.5)
    gain = 1 - darkness * coverage(shape, edge, widths, patchy)
    lip = coverage(shape, edge + across * (width_px / 2 + 1.5), 2.0)
    gain *= 1 + rng.uniform(0, 0.25) * darkness * lip
    gain *= 1 + np.clip(rng.normal(-0.1, 0.25) * darkness, -0.6, 0.3) * _side_of(edge, shape)
    if rng.random() < 0.3:  # a chamfer, or the next board
        beside = line - across * (width_px + log_uniform(rng, 3, 50))
        gain *= 1 - rng.uniform(0.1, 0.5) * coverage(shape, beside, log_uniform(rng, 1, 8), patchy)
    return blur(gain, rng.uniform(0.6, 1.5))


def paving(rng: np.random.Generator, shape: ImageShape) -> np.ndarray:
    """Draws the joints between bricks or paving blocks, seen at a slant."""
    width_px = int(log_uniform(rng, 2, 9))
    high = int(width_px * log_uniform(rng, 5, 22) + 12)
    long, jog = int(high * rng.uniform(1, 3)), rng.choice([0, 0, 0.12, 0.25]) * high
    gain, outlines = np.ones(shape, np.float32), []
    for top in range(-high, shape[0], high):
        for left in range(-long + top // high % 2 * long // 2, shape[1], long):
            xs = left + long * np.array([0, 0.2, 0.3, 0.7, 0.8, 1])
            side = np.column_stack([xs, top + jog * np.array([0, 0, 1, 1, 0, 0])])
            outline = np.vstack([side, side[::-1] + np.array([0, high])]).astype(np.int32)
            cv2.fillPoly(gain, [outline], rng.normal(1, 0.05))
            outlines.append(np.roll(outline, 1, axis=0)[:7])  # its left and upper sides
    cv2.polylines(gain, outlines, False, 1 - rng.uniform(0.3, 0.8), max(width_px - 1, 1))
    y, x = np.indices(shape, np.float32) + rng.uniform(0.3, 1.2) * clouds(rng, shape, 9)
    x = x + rng.uniform(-0.6, 0.6) * (y - shape[0] / 2)
    bent = cv2.remap(
        gain, np.dstack([x, y]).astype(np.float32), None, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT
    )
    return blur(bent ** np.exp(0.3 * clouds(rng, shape, 30)), rng.uniform(0.6, 1.3))


def cable(rng: np.random.Generator, shape: ImageShape) -> np.ndarray:
    """Draws an even, gently sagging wire or pipe, and its shadow."""
    line, width_px = _line(rng, shape, rng.normal(0, 0.2)), log_uniform(rng, 0.8, 24)
    body = coverage(shape, line, width_px)
    shine = coverage(shape, line + _across(line) * width_px / 6, width_px / 4)
    shade = blur(np.roll(body, rng.integers(-14, 15, 2), axis=(0, 1)), rng.uniform(1, 5))
    gain = 1 - rng.uniform(0.4, 0.92) * body + rng.uniform(0, 0.35) * shine
    return blur(gain * (1 - rng.uniform(0, 0.35) * shade), rng.uniform(0.5, 1.2))


def twigs(rng: np.random.Generator, shape: ImageShape) -> np.ndarray:
    """Draws a smooth stalk with buds and side shoots."""
    stalk, width_px = _line(rng, shape, rng.normal(0, 1.2)), log_uniform(rng, 2, 9)
    buds = 1 + 0.5 * (wobble(rng, len(stalk), 2 * width_px) > 1.5)
    body = coverage(shape, stalk, width_px * buds)
    for _ in range(rng.poisson(3)):
        shoot = _line(rng, shape, rng.normal(0, 1.5))[: int(rng.uniform(30, 250) / STEP_PX)]
        shoot += stalk[rng.integers(len(stalk))] - shoot[0]
        body = np.maximum(body, coverage(shape, shoot, width_px * rng.uniform(0.4, 0.9)))
    bark = 1 + 0.15 * clouds(rng, shape, 5)
    return blur(1 - rng.uniform(0.2, 0.7) * body * bark, rng.uniform(0.5, 1.2))


def shadow(rng: np.random.Generator, shape: ImageShape) -> np.ndarray:
    """Draws the straight, ragged or leafy edge of a shadow, a damp patch or a coat of paint."""
    style = rng.random()
    if style < 0.35:
        shaded = _side_of(_line(rng, shape), shape)
    elif style < 0.7:
        middle = shape[1] / 2, shape[0] / 2
        shaded = _side_of(crack_path(rng, middle, rng.uniform(0, 7), 2.4 * max(shape)), shape)
    else:
        leaves = clouds(rng, shape, rng.uniform(40, 110)) + 0.2 * clouds(rng, shape, 9)
        shaded = (leaves > rng.uniform(0, 1)).astype(np.float32)
    return 1 - rng.uniform(0.15, 0.75) * blur(shaded, log_uniform(rng, 0.6, 5))


def streaks(rng: np.random.Generator, shape: ImageShape) -> np.ndarray:
    """Draws stains of running water, or the marks of a broom or of timber grain."""
    size = int(shape[1] / log_uniform(rng, 2, 12)), int(rng.integers(3, 12))
    noise = rng.standard_normal(size[::-1], np.float32)
    runs = cv2.resize(noise, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)
    runs = np.maximum(runs + 0.3 * clouds(rng, shape, 5) - rng.uniform(-0.5, 1.2), 0)
    return np.exp(-rng.uniform(0.04, 0.22) * runs)


def scratch(rng: np.random.Generator, shape: ImageShape) -> np.ndarray:
    """Draws a bright line with the shape of a crack, such as chalk, a cobweb or a scrape."""
    path = crack_path(rng, (shape[1] / 2, shape[0] / 2), rng.uniform(0, 7), rng.uniform(80, 400))
    return 1 + rng.uniform(0.1, 0.5) * blur(coverage(shape, path, log_uniform(rng, 0.8, 6)), 0.8)


def lettering(rng: np.random.Generator, shape: ImageShape) -> np.ndarray:
    """Draws painted marks and date stamps."""
    ink = np.zeros(shape, np.uint8)
    text = "".join(rng.choice(list("0123456789ABEHKMPRSX/-+"), 8))
    origin = int(rng.integers(shape[1] // 3)), int(rng.uniform(0.4, 0.8) * shape[0])
    size = log_uniform(rng, 0.6, 4)
    cv2.putText(ink, text, origin, cv2.FONT_HERSHEY_SIMPLEX, size, 255, int(rng.integers(1, 4)))
    return 1 + rng.uniform(-0.85, 0.4) * blur(ink.astype(np.float32) / 255, rng.uniform(0.5, 2))


def blemishes(rng: np.random.Generator, shape: ImageShape) -> np.ndarray:
    """Draws blowholes, lichen and dirt."""
    size_px = log_uniform(rng, 3, 14)
    spots = clouds(rng, shape, size_px) + 0.5 * clouds(rng, shape, size_px / 2.5)
    spots += 0.5 * clouds(rng, shape, 80)
    dark = np.clip((spots - rng.uniform(1.2, 2.6)) * rng.uniform(1, 5), 0, 1)
    return 1 - rng.uniform(0.2, 0.75) * blur(dark, 0.7)


def relief(rng: np.random.Generator, shape: ImageShape) -> np.ndarray:
    """Draws trowel ridges or shallow spalls in a low sun: each dark flank faces a lit one."""
    height = np.zeros(shape, np.float32)
    if rng.random() < 0.5:
        for _ in range(rng.integers(1, 6)):
            middle, length_px = rng.random(2) * shape[::-1], log_uniform(rng, 30, 220)
            path = crack_path(rng, middle, rng.uniform(0, 7), length_px, rng.uniform(0.05, 0.3), 25)
            taper = np.sin(np.linspace(0.1, np.pi - 0.1, len(path)))
            height += rng.choice([-1, 1]) * coverage(shape, path, log_uniform(rng, 3, 12), taper)
    else:
        size_px = log_uniform(rng, 15, 60)
        pits = clouds(rng, shape, size_px) + 0.25 * clouds(rng, shape, size_px / 4)
        height += np.clip((pits - rng.uniform(0.8, 1.8)) * rng.uniform(2, 8), 0, 1)
    sun = rng.uniform(0, 2 * np.pi)
    down, across = np.gradient(blur(height, rng.uniform(0.8, 2)))
    slope = np.cos(sun) * across + np.sin(sun) * down
    slope *= rng.uniform(0.15, 0.55) / (np.abs(slope).max() + 1e-6)
    return 1 + np.where(slope > 0, rng.uniform(0.4, 0.9) * slope, slope)


def pit(rng: np.random.Generator, shape: ImageShape) -> np.ndarray:
    """Draws a ragged blowhole or chip, which is up to a few times as long as it is wide."""
    width_px, middle = log_uniform(rng, 5, 26), (shape[1] / 2, shape[0] / 2)
    path = crack_path(rng, middle, rng.uniform(0, 7), width_px * rng.uniform(1.5, 6), 0.4, width_px)
    taper = np.sin(np.linspace(0.3, np.pi - 0.3, len(path)))
    hollow = blur(coverage(shape, path, width_px * taper), width_px / 4)
    ragged = clouds(rng, shape, width_px) + 0.5 * clouds(rng, shape, width_px / 3)
    hollow = np.clip((hollow * np.exp(0.35 * ragged) - 0.35) * 8, 0, 1)
    floor = hollow * np.roll(hollow, (rng.normal(0, 0.35, 2) * width_px).astype(int), axis=(0, 1))
    lit = floor * (rng.uniform(0, 1) + 0.15 * ragged[::-1])
    return blur(1 - rng.uniform(0.4, 0.9) * (hollow - lit), rng.uniform(0.5, 1.2))


def fittings(rng: np.random.Generator, shape: ImageShape) -> np.ndarray:
    """Draws the round outlines of pins, washers and drain holes, with a gap or shadow on a side."""
    gain = np.ones(shape, np.float32)
    for _ in range(rng.integers(1, 4)):
        face, rim = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
        across_px = log_uniform(rng, 20, 220)
        middle = rng.uniform(0.15, 0.85, 2) * shape[::-1]
        box = tuple(middle), (across_px, across_px * rng.uniform(0.5, 1)), rng.uniform(0, 180)
        cv2.ellipse(face, box, 1.0, -1)
        cv2.ellipse(rim, box, 1.0, int(rng.integers(1, 6)))
        rim = np.roll(rim, rng.integers(-2, 3, 2), axis=(0, 1)) * (1 - face)
        gain *= (1 + rng.normal(0, 0.15) * face) * (1 - rng.uniform(0.3, 0.85) * rim)
    return blur(gain, rng.uniform(0.6, 1.4))


# These give the share of each look-alike, on bare concrete and on a bridge in use.
BARE: Mapping[Draw, float] = {
    joint: 0.12,
    formwork: 0.24,
    cable: 0.09,
    shadow: 0.11,
    streaks: 0.08,
    scratch: 0.04,
    lettering: 0.04,
    blemishes: 0.1,
    relief: 0.13,
    fittings: 0.05,
}
IN_USE: Mapping[Draw, float] = {
    **{draw: share / 2 for draw, share in BARE.items()},
    seam: 0.17,
    pit: 0.04,
    paving: 0.03,
    pen: 0.12,
    spray: 0.08,
    trickle: 0.04,
    twig_shadow: 0.02,
}


def random_lookalike(
    rng: np.random.Generator, shape: ImageShape, shares: Mapping[Draw, float] = BARE
) -> np.ndarray:
    """Draws one look-alike, of a kind that is picked at random by its share."""
    draw = list(shares)[rng.choice(len(shares), p=list(shares.values()))]
    return draw(rng, shape).astype(np.float32)
