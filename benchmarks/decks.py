"""SDNET2018's deck tiles, put together again into the 16.5 MP photos they were cut from."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from crackfleet.archive.photos import decode_colour
from crackfleet.training.labels import Labelled, read_index

TILE_PX, ACROSS, DOWN = 256, 18, 14


class Deck(NamedTuple):
    name: str
    rgb: np.ndarray
    tiles: list[Labelled]


def place(tile: Labelled) -> tuple[slice, slice]:
    """Tile `P-N` is number N of photo P, row by row from 1."""
    row, column = divmod(int(Path(tile.image.name).stem.rpartition("-")[2]) - 1, ACROSS)
    return np.s_[row * TILE_PX : (row + 1) * TILE_PX, column * TILE_PX : (column + 1) * TILE_PX]


def decks(data: Path, split: str) -> Iterator[Deck]:
    """The photos of a split that have all their tiles."""
    rows = [row for row in read_index(data / "sdnet-deck/index.csv") if row.split == split]
    for name, group in groupby(sorted(rows, key=lambda row: row.group), lambda row: row.group):
        tiles = list(group)
        if len(tiles) == ACROSS * DOWN:
            rgb = np.zeros((DOWN * TILE_PX, ACROSS * TILE_PX, 3), np.uint8)
            for tile in tiles:
                rgb[place(tile)] = decode_colour(tile.image.read())
            yield Deck(name, rgb, tiles)


def jpeg(pixels: np.ndarray, quality: int = 95) -> bytes:
    bgr = pixels[..., ::-1] if pixels.ndim == 3 else pixels
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
