"""This module draws cracks with their widths on a photo, and names the look-alikes."""

from collections.abc import Sequence

import cv2
import numpy as np
import shapely
import simplejpeg

from crackfleet.assessment.rating import Rating
from crackfleet.records import Crack, LineKind, RejectedLine
from crackfleet.states import State

# RGB, from Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = {
    State.MICRO: (86, 180, 233),
    State.MEDIUM: (240, 228, 66),
    State.MACRO: (213, 94, 0),
    State.UNSCALED: (204, 121, 167),
    State.UNRATED: (0, 158, 115),
}
REJECTED_COLOUR = 235, 235, 235
FONT = cv2.FONT_HERSHEY_SIMPLEX
VIEW_PX = 1400  # lines and text are sized for a photo shown about this large
LABEL_STOPS = (0.5, 0.3, 0.7, 0.1, 0.9)  # where along a crack its label may go, in this order
type Box = tuple[int, int, int, int]


def draw_overlay(
    rgb: np.ndarray,
    cracks: Sequence[tuple[Crack, Rating]],
    rejected: Sequence[RejectedLine] = (),
    longest_px: int | None = None,
) -> bytes:
    """Returns a JPEG in which each crack is outlined, so that it stays visible. Draws on `rgb`."""
    zoom = max(max(rgb.shape) / VIEW_PX, 0.75)
    lines = [shapely.from_wkb(crack.centreline) for crack, _ in cracks]
    for (crack, rating), line in zip(cracks, lines, strict=True):
        outline = line.simplify(1).buffer(crack.max_width_px / 2 + 4 * zoom, quad_segs=3)
        rings = shapely.get_rings(shapely.get_parts(outline))
        points = [shapely.get_coordinates(ring).round().astype(np.int32) for ring in rings]
        cv2.polylines(rgb, points, True, COLOURS[rating.state], round(1.5 * zoom), cv2.LINE_AA)
    named = [line for line in rejected if line.kind is not LineKind.OTHER]
    for _, along in named:
        points = (along + 5 * zoom).round().astype(np.int32)
        cv2.polylines(rgb, [points], False, REJECTED_COLOUR, round(zoom), cv2.LINE_AA)
    taken: list[Box] = []
    shown = [state for state in COLOURS if any(rating.state is state for _, rating in cracks)]
    for text, colour in [(s.value, COLOURS[s]) for s in shown] or [("no crack found", (255,) * 3)]:
        _label(rgb, text, colour, [(taken[-1][2] + 2 if taken else 0, 0)], zoom, taken)
    for number, ((crack, rating), line) in enumerate(zip(cracks, lines, strict=True), 1):
        stops = shapely.line_interpolate_point(line.geoms[0], LABEL_STOPS, normalized=True)
        positions = shapely.get_coordinates(stops) + crack.max_width_px / 2 + 6 * zoom
        in_mm = rating.max_width_mm is not None
        width = f"{rating.max_width_mm:.2f} mm" if in_mm else f"{crack.max_width_px:.1f} px"
        colour = COLOURS[rating.state]
        _label(rgb, f"{number}: {width}", colour, positions.astype(int).tolist(), zoom, taken)
    for kind, along in sorted(named, key=lambda line: -len(line.points)):
        beside = along[[len(along) // 2]].astype(int) + round(8 * zoom)
        _label(rgb, kind.replace("_", " "), REJECTED_COLOUR, beside.tolist(), 0.8 * zoom, taken)
    if longest_px and (shrink := longest_px / max(rgb.shape)) < 1:
        rgb = cv2.resize(rgb, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    return bytes(simplejpeg.encode_jpeg(rgb, quality=90, colorsubsampling="420"))


def _label(
    rgb: np.ndarray,
    text: str,
    colour: tuple[int, ...],
    positions: Sequence[Sequence[int]],
    zoom: float,
    taken: list[Box],
) -> None:
    """Draws the text at the first of `positions` that is free, and adds its box to `taken`.

    If none is free it draws nothing, so where cracks crowd, the widest keep their labels.
    """
    size, weight, margin = 0.5 * zoom, round(zoom), round(3 * zoom)
    (width, height), _ = cv2.getTextSize(text, FONT, size, weight)
    width, height = width + 2 * margin, height + 2 * margin
    for x, y in positions:
        left, top = min(x, rgb.shape[1] - width), min(y, rgb.shape[0] - height)
        right, bottom = left + width, top + height
        if not any(left < r and right > x0 and top < b and bottom > t for x0, t, r, b in taken):
            taken.append((left, top, right, bottom))
            cv2.rectangle(rgb, (left, top), (right, bottom), colour, cv2.FILLED)
            origin = left + margin, bottom - margin
            cv2.putText(rgb, text, origin, FONT, size, (0, 0, 0), weight, cv2.LINE_AA)
            return
