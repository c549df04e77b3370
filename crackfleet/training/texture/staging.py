"""Stages a line for the second look: on a real surface, among other lines, in another light."""

from collections.abc import Sequence

import cv2
import numpy as np

from crackfleet.geometry import normals
from crackfleet.records import CRACK, STAINED_CRACK, STRETCH_CLASSES, LineKind
from crackfleet.synthetic.stains import stain_along
from crackfleet.synthetic.strokes import log_uniform
from crackfleet.synthetic.surfaces import concrete
from crackfleet.texture.views import HUE_REDUCTION, SCENE_PX, SHOWN_WIDTH_PX, hues, views_of
from crackfleet.training.augment import (
    UNIT_GAIN,
    any_of,
    as_overlay,
    beyond_edges,
    overlaid,
    photographed,
    viewpoint,
    warped,
)
from crackfleet.training.texture.lines import Line, Photo
from crackfleet.vision.contrast import quarter

# These are the shares of examples by class, and by whether the line is an overlay.
SHARES = {
    (CRACK, False): 0.25,
    (CRACK, True): 0.22,
    (LineKind.JOINT, False): 0.08,
    (LineKind.JOINT, True): 0.1,
    (LineKind.MARK, True): 0.12,
    (LineKind.STAIN, True): 0.04,
    (LineKind.SHADOW, True): 0.055,
    (LineKind.BROKEN_CONCRETE, False): 0.04,
    (LineKind.OTHER, False): 0.06,
    (LineKind.OTHER, True): 0.035,
}
# Cracked photos show more kinds of surface than sound ones, so lines are drawn beside cracks too.
CRACKED_SURFACE_SHARE = 0.55
STAINED_SHARE, BESIDE_SHARE, SCENE_SHARE, GREY_SHARE = 0.3, 0.2, 0.15, 0.15
SWOLLEN = 2
STEPS = 0.4, 1.5  # pixels of the photo to one of the view
RUST = np.array([0.55, -0.7])  # the change of hue for each unit of darkening


class _Canvas:
    """A canvas is the square around a line, as grey pixels and smaller hues."""

    def __init__(self, photo: Photo, to_source: np.ndarray) -> None:
        assert photo.rgb is not None
        self.grey = warped(photo.grey, to_source, SCENE_PX)
        small = to_source / (1, 1, HUE_REDUCTION)
        self.hues = hues(warped(photo.rgb, small, SCENE_PX // HUE_REDUCTION))

    def draw(self, overlay: np.ndarray, tint: np.ndarray) -> None:
        self.grey = overlaid(self.grey, overlay)
        darkening = np.maximum(1 - quarter(overlay) / np.float32(UNIT_GAIN), 0)
        self.hues += darkening[..., None] * (2 * tint).astype(np.float32)


class Stage:
    """A stage makes endless examples from lines, sound surfaces and scenes."""

    def __init__(
        self, lines: Sequence[Line], surfaces: Sequence[Photo], scenes: Sequence[Photo]
    ) -> None:
        self._surfaces, self._scenes = surfaces, scenes
        pools: dict[tuple[str, bool], list[Line]] = {}
        for line in lines:
            pools.setdefault((line.label, line.photo.rgb is None), []).append(line)
        self._pools = list(pools.values())
        self._odds = np.array([SHARES[key] for key in pools]) / sum(SHARES[key] for key in pools)
        self._cracks = pools.get((CRACK, False), [])
        self._overlays = [line for line in lines if line.photo.rgb is None]

    def example(self, rng: np.random.Generator) -> tuple[np.ndarray, float, int]:
        """Returns the views of a random line, its width in them, and the index of its class."""
        line = any_of(rng, self._pools[rng.choice(len(self._pools), p=self._odds)])
        at, label = _stretch(rng, line)
        width_px = float(line.widths_px[at]) * log_uniform(rng, 0.8, 1.25)
        step = log_uniform(rng, STEPS[0], 1 if label == LineKind.SHADOW else STEPS[1])
        step = max(width_px / SHOWN_WIDTH_PX, STEPS[0] if rng.random() < 0.15 else step)
        middle, width_px = line.points[at] + rng.normal(0, step, 2), width_px / step
        stain_px, aside = 0.0, float(np.clip(rng.normal(0, 0.6), -0.5, 0.5))
        if label == CRACK and rng.random() < STAINED_SHARE:
            stain_px = log_uniform(rng, 6, 30)
            if 0.4 < width_px < 3.5 and rng.random() < 0.8:  # the stain is what was measured
                label, stain_px = STAINED_CRACK, rng.uniform(max(5, 2.5 * width_px), 13)
                width_px = min(stain_px * rng.uniform(0.8, 1.2), SHOWN_WIDTH_PX)
                middle = middle + normals(line.points)[at] * step * stain_px * aside
        to_source = viewpoint(rng, middle, step, SCENE_PX)
        if line.photo.rgb is None:
            canvas = self._surface(rng)
            canvas.draw(warped(line.photo.grey, to_source, SCENE_PX), _tint(rng, line.label))
        else:
            canvas = _Canvas(line.photo, to_source)
        if stain_px:
            reach = int(log_uniform(rng, 6, 60))
            along = line.points[max(at - reach, 0) : at + reach + 1] - to_source[:, 2]
            points = np.linalg.solve(to_source[:, :2], along.T).T
            aside *= np.sign(np.linalg.det(to_source[:, :2]))  # a mirror swaps the sides
            stain = stain_along(rng, canvas.grey.shape, points, stain_px, aside)
            canvas.draw(as_overlay(stain), _tint(rng, LineKind.STAIN))
        self._surround(rng, canvas)
        cast = rng.normal(0, 0.08, 2) if rng.random() < 0.9 else rng.normal(0, 0.25, 2)
        tints = (canvas.hues * log_uniform(rng, 0.5, 1.4) + cast) * (rng.random() > GREY_SHARE)
        views = views_of(photographed(rng, canvas.grey), tints.astype(np.float32))
        return views, width_px, STRETCH_CLASSES.index(label)

    def _surround(self, rng: np.random.Generator, canvas: _Canvas) -> None:
        """At times draws another line beside the middle, or lets a scene show past the wall."""
        if self._overlays and rng.random() < BESIDE_SHARE:
            other, step = any_of(rng, self._overlays), log_uniform(rng, 0.3, 1.3)
            at = rng.integers(len(other.points))
            away_px = other.widths_px[at] + step * rng.uniform(15, 90)
            middle = other.points[at] + normals(other.points)[at] * away_px
            overlay = warped(other.photo.grey, viewpoint(rng, middle, step, SCENE_PX), SCENE_PX)
            canvas.draw(overlay, _tint(rng, other.label))
        if self._scenes and rng.random() < SCENE_SHARE:
            scene, beyond = self._anywhere(rng, self._scenes), beyond_edges(rng, SCENE_PX, 0.25)
            canvas.grey = np.where(beyond, scene.grey, canvas.grey)
            small = beyond[::HUE_REDUCTION, ::HUE_REDUCTION, None]
            canvas.hues = np.where(small, scene.hues, canvas.hues)

    def _surface(self, rng: np.random.Generator) -> _Canvas:
        if not self._cracks or rng.random() > CRACKED_SURFACE_SHARE:
            return self._anywhere(rng, self._surfaces)
        crack, step = any_of(rng, self._cracks), log_uniform(rng, 0.4, 1.2)
        spots = rng.uniform(0.1, 0.9, (4, 2)) * crack.photo.grey.shape[::-1]
        away = np.linalg.norm(spots[:, None] - crack.points, axis=2).min(axis=1)
        return _Canvas(crack.photo, viewpoint(rng, spots[away.argmax()], step, SCENE_PX))

    def _anywhere(self, rng: np.random.Generator, photos: Sequence[Photo]) -> _Canvas:
        photo = any_of(rng, photos)
        middle = rng.uniform(0.35, 0.65, 2) * photo.grey.shape[::-1]
        return _Canvas(photo, viewpoint(rng, middle, log_uniform(rng, 0.5, 2), SCENE_PX))


def generated_surfaces(rng: np.random.Generator, count: int) -> list[Photo]:
    greys = (concrete(rng, (SCENE_PX, SCENE_PX)) for _ in range(count))
    return [Photo(grey, cv2.cvtColor(quarter(grey), cv2.COLOR_GRAY2RGB)) for grey in greys]


def _stretch(rng: np.random.Generator, line: Line) -> tuple[int, str]:
    """Picks a point of a line, and its class. A real crack swells at a chip or a stain."""
    if line.label != CRACK or line.photo.rgb is None:
        return int(rng.integers(len(line.points))), line.label
    at = int(line.widths_px.argmax() if rng.random() < 0.2 else rng.integers(len(line.points)))
    is_swollen = line.widths_px[at] > SWOLLEN * np.median(line.widths_px) + 1
    return at, STAINED_CRACK if is_swollen else CRACK


def _tint(rng: np.random.Generator, label: str) -> np.ndarray:
    """Returns a colour for a line: any for ink, rust for a stain, and little for others."""
    if label == LineKind.MARK and rng.random() < 0.5:
        return rng.normal(0, 0.7, 2)
    if label in (LineKind.STAIN, LineKind.OTHER):
        return RUST * rng.uniform(-0.1, 0.7) + rng.normal(0, 0.12, 2)
    if label == LineKind.SHADOW:
        return -RUST * rng.uniform(0, 0.2)
    return RUST * rng.uniform(0, 0.5) * (rng.random() < 0.15) + rng.normal(0, 0.06, 2)
