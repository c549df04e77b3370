"""Makes the segmenter's input, in which each pixel is relative to the light around it."""

import math
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

BLOCK_PX = 4  # the network reads, and answers for, blocks of this side
ALIGN_PX = 16  # the network's deepest stride
NEUTRAL = 128  # a pixel as bright as its surroundings
DARKEST_LIGHT = 20  # dividing by less would turn sensor noise into texture


def pad(grey: np.ndarray) -> np.ndarray:
    """Mirrors the right and lower edges out to a multiple of `ALIGN_PX`."""
    down, right = (-side % ALIGN_PX for side in grey.shape)
    if not down and not right:
        return grey
    return cv2.copyMakeBorder(grey, 0, down, 0, right, cv2.BORDER_REFLECT_101)


def quarter(grey: np.ndarray) -> np.ndarray:
    """Returns the mean of each 4 x 4 block. Two halvings take OpenCV's fastest path."""
    for _ in range(2):
        grey = cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return grey


def relative(padded: np.ndarray, quartered: np.ndarray | None = None) -> np.ndarray:
    """Returns (height, width) uint8: `NEUTRAL` times each pixel over the mean of its surroundings.

    The surroundings are about 80 px across. Passing `quartered` saves making `quarter(padded)`
    again.
    """
    small = quarter(quarter(padded) if quartered is None else quartered)
    light = np.maximum(cv2.GaussianBlur(small, (5, 5), 1.5), DARKEST_LIGHT)
    light = cv2.resize(light, None, fx=ALIGN_PX, fy=BLOCK_PX, interpolation=cv2.INTER_LINEAR)
    ratio = np.empty(padded.shape, np.uint8)
    for row in range(BLOCK_PX):  # the rows of a block share their light
        cv2.divide(padded[row::BLOCK_PX], light, dst=ratio[row::BLOCK_PX], scale=NEUTRAL)
    return ratio


def network_inputs(grey: np.ndarray) -> Iterator[np.ndarray]:
    """Yields the padded input for a photo, and then for copies that are each a quarter the size.

    The padding is blank, since a crack at the edge and its mirror image would look like a rim.
    """
    height, width = grey.shape
    while True:
        padded = pad(grey)
        grey = quarter(padded)
        ratio = relative(padded, grey)
        ratio[height:] = ratio[:, width:] = NEUTRAL
        yield ratio
        height, width = math.ceil(height / BLOCK_PX), math.ceil(width / BLOCK_PX)


def to_blocks(images: Sequence[np.ndarray]) -> np.ndarray:
    """Packs n equal uint8 images as (n, height / 4, width / 4, 16), with a block's pixels last."""
    height, width = images[0].shape
    blocks = np.empty((len(images), height // BLOCK_PX, width // BLOCK_PX, BLOCK_PX), np.int32)
    for image, out in zip(images, blocks, strict=True):
        quads = image.view(np.int32)  # the four pixels of a block's row move as one number
        cv2.merge([quads[row::BLOCK_PX] for row in range(BLOCK_PX)], dst=out)
    return blocks.view(np.uint8)
