"""Generates RGB-D clips, in which a camera moves over a flat surface with a known crack."""

import functools
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from crackfleet.records import DepthCamera, Frame
from crackfleet.storage import Location
from crackfleet.synthetic.strokes import blur
from crackfleet.synthetic.surfaces import clouds

UNITS_PER_M = 10_000
NOISE_SIDE_PX = 1024


@dataclass(frozen=True)
class Wall:
    """A wall is a surface in the plane z = 0, with its middle at the origin."""

    rgb: np.ndarray
    mm_per_px: float
    groove_mm: np.ndarray | None = None  # float32; how deep it is behind the plane


@dataclass(frozen=True)
class Pose:
    """The camera looks at (x, y) on the wall. Turns are about the wall's x, y and normal."""

    distance_mm: float
    x_mm: float = 0.0
    y_mm: float = 0.0
    turns_degrees: Sequence[float] | np.ndarray = (0, 0, 0)


def lens(shape: tuple[int, int], focal_px: float = 600.0) -> DepthCamera:
    """Returns a pinhole camera that is centred on frames of this shape."""
    return DepthCamera(focal_px, focal_px, (shape[1] - 1) / 2, (shape[0] - 1) / 2, UNITS_PER_M)


def projection(wall: Wall, pose: Pose, camera: DepthCamera) -> np.ndarray:
    """Returns the homography from wall to frame pixels. Its third coordinate is the depth in mm."""
    turn = Rotation.from_euler("xyz", pose.turns_degrees, degrees=True).as_matrix()
    middle = (np.array(wall.rgb.shape[1::-1]) - 1) / 2 * wall.mm_per_px + (pose.x_mm, pose.y_mm)
    shift = (0, 0, pose.distance_mm) - turn[:, :2] @ middle
    pinhole = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])
    return pinhole @ np.column_stack([turn[:, :2] * wall.mm_per_px, shift])


def film(
    wall: Wall,
    poses: Iterable[Pose],
    shape: tuple[int, int],
    rng: np.random.Generator,
    noise: float = 2.0,
    holes: float = 0.05,
) -> Iterator[Frame]:
    """Yields a frame for each pose. Depth noise grows with the distance squared, as in stereo."""
    camera, size = lens(shape), shape[::-1]
    columns, rows = (np.arange(side, dtype=np.float32) for side in size)
    for number, pose in enumerate(poses):
        matrix = projection(wall, pose, camera)
        rgb = cv2.warpPerspective(wall.rgb, matrix, size, borderMode=cv2.BORDER_REFLECT)
        rgb = cv2.addWeighted(rgb, 1, _piece(0, rng, shape), noise / 16, -8 * noise)
        a, b, c = np.linalg.inv(matrix)[2].astype(np.float32)
        depth_mm = 1 / (a * columns + (b * rows + c)[:, None])
        if wall.groove_mm is not None:
            depth_mm += cv2.warpPerspective(wall.groove_mm, matrix, size)
        depth_mm += _piece(1, rng, shape) * np.float32(0.1 + 3e-6 * pose.distance_mm**2)
        depth = np.clip(depth_mm * (UNITS_PER_M / 1000) + 0.5, 0, 65535).astype(np.uint16)
        depth[_piece(2, rng, shape) < holes] = 0
        yield Frame(number, rgb, depth, camera)


def shaken(frame: Frame, length_px: float, rng: np.random.Generator) -> Frame:
    """Returns the frame with the blur of a camera that moved this far during the exposure."""
    reach = int(length_px / 2) + 1
    angle, kernel = rng.uniform(0, np.pi), np.zeros((2 * reach + 1,) * 2, np.float32)
    offsets = np.outer(np.linspace(-0.5, 0.5, 33) * length_px, (np.sin(angle), np.cos(angle)))
    np.add.at(kernel, tuple(offsets.round().astype(int).T + reach), 1 / len(offsets))
    return frame._replace(rgb=cv2.filter2D(frame.rgb, -1, kernel))


def relit(frames: Iterable[Frame], rng: np.random.Generator) -> Iterator[Frame]:
    """Yields the frames dim or bright, tinted and flickering, with a shadow's edge passing over."""
    tint = rng.uniform(0.35, 1.3) * rng.uniform(0.85, 1.15, 3)
    shade, softness_px, angle = rng.uniform(0.3, 0.6), rng.uniform(3, 40), rng.uniform(0, 2 * np.pi)
    edge_px, speed_px = rng.uniform(-60, 60), rng.uniform(-6, 6)
    for frame in frames:
        beyond = _across(frame, angle) - np.float32(edge_px + speed_px * frame.number)
        light = cv2.convertScaleAbs(1 - shade * np.clip(beyond / softness_px, 0, 1), alpha=255)
        rgb = cv2.multiply(frame.rgb, cv2.cvtColor(light, cv2.COLOR_GRAY2RGB), scale=1 / 255)
        rgb = cv2.transform(rgb, np.diag(tint * rng.uniform(0.85, 1.15)))
        yield frame._replace(rgb=cv2.addWeighted(rgb, 1, _piece(0, rng, rgb.shape), 1 / 16, -8))


def occluded(frames: Iterable[Frame], rng: np.random.Generator) -> Iterator[Frame]:
    """Yields the frames behind a near, blurred, drifting bar, 15 to 35% of their height wide."""
    colour, angle = rng.uniform(20, 200) * rng.uniform(0.7, 1.2, 3), rng.uniform(0, 2 * np.pi)
    width, start, speed = rng.uniform(0.15, 0.35), rng.uniform(-0.4, 0), rng.uniform(0.01, 0.05)
    for frame in frames:
        height = len(frame.rgb)
        off_px = np.abs(_across(frame, angle) - np.float32((start + speed * frame.number) * height))
        cover = np.clip((width * height / 2 - off_px) / 6 + 0.5, 0, 1)
        bar = cv2.add(np.zeros_like(frame.rgb), tuple(colour))
        rgb = cv2.blendLinear(frame.rgb, bar, 1 - cover, cover)
        depth = frame.depth
        if depth is not None:
            depth = np.where(cover > 0.5, depth // 2, depth)
        yield frame._replace(rgb=rgb, depth=depth)


def write_clip(folder: Location, frames: Iterable[Frame]) -> None:
    """Writes a clip as the archive holds it: rgb/, depth/ and camera.json."""
    for frame in frames:
        assert frame.camera is not None
        assert frame.depth is not None
        for name, pixels in (("rgb", frame.rgb[..., ::-1]), ("depth", frame.depth)):
            png = cv2.imencode(".png", pixels)[1].tobytes()
            (folder / f"{name}/{frame.number:03}.png").write(png)
        if not frame.number:
            (folder / "camera.json").write(json.dumps(frame.camera._asdict()).encode())


def _across(frame: Frame, angle: float) -> np.ndarray:
    """Returns each pixel's distance from the line across `angle` through the frame's middle."""
    rows, columns = (np.arange(side, dtype=np.float32) - side / 2 for side in frame.rgb.shape[:2])
    return columns * np.float32(np.cos(angle)) + rows[:, None] * np.float32(np.sin(angle))


@functools.cache
def _stock() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Returns sensor noise (16 levels a unit, around 128), depth noise, and uniform hole blobs.

    Drawing noise would take longer than the rest of a frame, so frames take pieces of these.
    """
    rng, shape = np.random.default_rng(0), (2 * NOISE_SIDE_PX,) * 2
    grain = cv2.convertScaleAbs(rng.standard_normal((*shape, 3), np.float32), alpha=16, beta=128)
    blobs = blur(clouds(rng, shape, 16), 1)
    edges = np.quantile(blobs[::8, ::8], np.linspace(0, 1, 101))
    return grain, clouds(rng, shape, 5), np.searchsorted(edges, blobs).astype(np.float32) / 101


def _piece(kind: int, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    top, left = (rng.integers(2 * NOISE_SIDE_PX - side + 1) for side in shape[:2])
    return _stock()[kind][top : top + shape[0], left : left + shape[1]]
