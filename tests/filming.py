"""Clips whose cracks are known."""

import functools

import cv2
import numpy as np

from crackfleet.geometry import path_length
from crackfleet.synthetic.clips import Pose, Wall, film
from crackfleet.synthetic.cracks import draw_crack
from crackfleet.synthetic.strokes import crack_path
from crackfleet.synthetic.surfaces import concrete

MM_PER_PX = 0.2
DISTANCE_MM = 120  # where a pixel of the frame is one of the wall
SHAPE = (240, 320)


def path(x_px=0, heading=np.pi / 2, length_px=170, seed=0, shape=(700, 900)):
    middle = (shape[1] / 2 + x_px, shape[0] / 2)
    return crack_path(np.random.default_rng(seed), middle, heading, length_px, 0.25)


def length_mm(**crack):
    return path_length(path(**crack)) * MM_PER_PX


@functools.cache
def wall(*cracks, shape=(700, 900), bare=False):
    """Each crack is its width in mm, then the arguments of `path`."""
    grey = np.full(shape, 150, np.uint8) if bare else concrete(np.random.default_rng(7), shape)
    for seed, (width_mm, *placing) in enumerate(cracks):
        grey = draw_crack(grey, path(*placing, seed=seed, shape=shape), width_mm / MM_PER_PX)
    return Wall(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), MM_PER_PX)


def pan(surface, xs_px, tilt=0, shape=SHAPE, **options):
    poses = [Pose(DISTANCE_MM, x * MM_PER_PX, 0, (0, tilt, 0)) for x in xs_px]
    return list(film(surface, poses, shape, np.random.default_rng(0), **options))


def short(width_mm=0.6, count=6):
    return pan(wall((width_mm,)) if width_mm else wall(), np.arange(count) * 3)


def write_video(file, frames):
    file.parent.mkdir(parents=True, exist_ok=True)
    writer = cv2.VideoWriter(
        str(file), cv2.VideoWriter.fourcc(*"mp4v"), 30, frames[0].rgb.shape[1::-1]
    )
    for frame in frames:
        writer.write(frame.rgb[..., ::-1])
    writer.release()
    return file
