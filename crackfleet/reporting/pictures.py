"""This module cuts a crack's picture out of a photo, for a page of the report."""

import base64
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np
import shapely
import simplejpeg

from crackfleet.geometry import branches, inside, transform_points, translation, zoom_at

WIDTH_PX, HEIGHT_PX = 480, 360
SPAN_WIDTHS = 40  # a picture is at least this many widths of its crack across
BLANK = (226, 228, 231)


class Picture(NamedTuple):
    """A picture is a JPEG, with the centrelines and the scale bar to draw over it."""

    source: str  # a data URL
    lines: list[str]  # SVG points
    bar_px: float
    bar_label: str


def framing(spot: Sequence[float], width_px: float, shape: tuple[int, int]) -> np.ndarray:
    """Returns the transform from a picture's pixels to the photo's, around the widest `spot`.

    A thin crack is never shrunk.
    """
    zoom, size = max(SPAN_WIDTHS * width_px / WIDTH_PX, 1), np.array([WIDTH_PX, HEIGHT_PX])
    room = np.array(shape[::-1]) - size * zoom
    corner = np.where(room > 0, np.clip(np.array(spot) - size * zoom / 2, 0, None), room / 2)
    corner = np.minimum(corner, np.maximum(room, room / 2)).round()
    return translation(corner) @ np.diag([zoom, zoom, 1])


def shows_middle(to_photo: np.ndarray, shape: tuple[int, int]) -> bool:
    """Returns whether the picture's middle lies in the photo, or close to its edge."""
    middle = transform_points(np.array([[WIDTH_PX, HEIGHT_PX]]) / 2, to_photo)
    return bool(inside(middle, shape, -HEIGHT_PX / 4)[0])


def picture(
    pixels: Callable[[np.ndarray, float], tuple[np.ndarray, np.ndarray]],
    to_photo: np.ndarray,
    centrelines: list[bytes],
    mm_per_px: float | None,
) -> Picture:
    """Returns the picture of the area that `to_photo` frames."""
    middle = np.array([WIDTH_PX, HEIGHT_PX]) / 2
    zoom = zoom_at(to_photo, middle)
    middle_in_photo = transform_points(middle[None], to_photo)[0]
    rgb, corner = pixels(middle_in_photo, zoom * float(np.hypot(*middle)))
    finer = math.ceil(zoom - 0.25) or 1  # sampled finely and then averaged, against aliasing
    to_source = translation(-corner) @ to_photo @ np.diag([1 / finer, 1 / finer, 1])
    flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, (WIDTH_PX * finer, HEIGHT_PX * finer)
    shown = cv2.warpPerspective(rgb, to_source, size, flags=flags, borderValue=BLANK)
    shown = cv2.resize(shown, (WIDTH_PX, HEIGHT_PX), interpolation=cv2.INTER_AREA)
    jpeg = simplejpeg.encode_jpeg(shown, quality=80, colorsubsampling="420")
    paths = (path for line in centrelines for path in branches(line))
    in_picture = (transform_points(path, np.linalg.inv(to_photo)) for path in paths)
    length = round_length(zoom * (mm_per_px or 1) * WIDTH_PX / 4)
    return Picture(
        f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}",
        [points for path in in_picture for points in _visible(path)],
        length / (zoom * (mm_per_px or 1)),
        f"{length:g} mm" if mm_per_px else f"{length:g} px, no scale",
    )


def round_length(most: float) -> float:
    """Returns the greatest 1, 2 or 5 times a power of ten that does not exceed `most`."""
    power = 10.0 ** math.floor(math.log10(most))
    return max(step * power for step in (1, 2, 5) if step * power <= most)


def _visible(path: np.ndarray) -> list[str]:
    """Returns the SVG points of each part of the path that lies inside the picture."""
    path = path[np.isfinite(path).all(axis=1)]
    if len(path) < 2:
        return []
    clipped = shapely.clip_by_rect(shapely.linestrings(path), 0, 0, WIDTH_PX, HEIGHT_PX)
    parts = (shapely.get_coordinates(part) + 0.5 for part in shapely.get_parts(clipped))
    return [" ".join(f"{x:.0f},{y:.0f}" for x, y in part) for part in parts]
