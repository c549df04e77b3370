"""Photographs a surface again, from another spot and in other light."""

from typing import NamedTuple

import cv2
import numpy as np

from crackfleet.synthetic.clips import Pose, Wall, lens, projection
from crackfleet.synthetic.strokes import blur
from crackfleet.synthetic.surfaces import clouds, to_jpeg

FOCAL_SIDES = 1.0  # the focal length, in the photo's longer side


class ViewVariation(NamedTuple):
    """These are the most by which a view differs from a square-on one at the surface's scale."""

    turn_degrees: float = 15
    tilt_degrees: float = 25
    zoom: float = 1.2
    shift: float = 0.06  # of the photo's side
    blur_px: float = 1.0


class Visit(NamedTuple):
    """A visit is one photo of a surface, with the true geometry of its view."""

    jpeg: bytes
    homography: np.ndarray  # from the surface's pixels to the photo's
    zoom: float  # photo pixels to one of the surface's, at the middle


def revisit(
    surface: np.ndarray,
    shape: tuple[int, int],
    rng: np.random.Generator,
    spread: ViewVariation,
    centre_px: tuple[float, float] = (0, 0),
    closer: float = 1.0,
) -> Visit:
    """Takes a random photo of a grey surface, aimed `centre_px` away from its middle."""
    camera = lens(shape, FOCAL_SIDES * max(shape))
    zoom = closer * spread.zoom ** rng.uniform(-1, 1)
    tilt = spread.tilt_degrees * rng.random()
    towards, turn = rng.uniform(0, 2 * np.pi), spread.turn_degrees * rng.uniform(-1, 1)
    x, y = rng.uniform(-1, 1, 2) * spread.shift * max(shape) + centre_px
    pose = Pose(camera.fx / zoom, x, y, (tilt * np.cos(towards), tilt * np.sin(towards), turn))
    homography = projection(Wall(surface, 1), pose, camera)
    source = blur(surface, 0.4 / zoom) if zoom < 0.7 else surface
    grey = cv2.warpPerspective(source, homography, shape[::-1], borderValue=cv2.mean(surface))
    light = rng.uniform(0.6, 1.15) * (1 + 0.1 * clouds(rng, shape, max(shape) / 2).clip(-2, 2))
    lit = blur(grey, rng.uniform(0.2, spread.blur_px)) * light.astype(np.float32)
    noisy = cv2.convertScaleAbs(lit + 1.5 * rng.standard_normal(shape, np.float32))
    return Visit(to_jpeg(noisy, 90), homography, zoom)
