"""This module exports reviewed cracks as training tiles, with an index for `train segmenter`."""

import csv
import io
from collections.abc import Iterator
from functools import partial
from itertools import groupby

import cv2
import numpy as np

from crackfleet.geometry import branches, spaced_along
from crackfleet.reporting.evidence import Evidence
from crackfleet.reporting.exports import BRUSH_PX
from crackfleet.storage import Location
from crackfleet.tables.folder import Tables, bridge_key
from crackfleet.tables.query import connect
from crackfleet.tables.store import BridgeStore
from crackfleet.training.label_formats import is_held_out
from crackfleet.words import count

TILE_PX, MOST_TILES = 384, 8  # along one crack
REVIEWED_PX = 12  # a verdict holds for this much of the surface on each side of its line
_REVIEWED = """
    select bridge_id, path, content_hash, centreline, width_px, review
    from cracks join observations using (bridge_id, path)
    where kind = 'photo' and path in (select path from cracks where review is not null)
    order by path, crack_id
"""


def export_labels(tables: Tables, out: Location, bridge_id: str | None = None) -> str:
    """Writes tiles, masks and an index.csv to `out`, and returns what was written, in words.

    Each tile shows one reviewed line, and all else in it is to be ignored. The mask of a confirmed
    crack is the model's own line, so a held-out tile has only the engineer's verdict.
    """
    archive, index = tables.archive(), io.StringIO()
    lines, tiles, gone = csv.writer(index), 0, 0
    lines.writerow(["image", "mask", "cracked", "group", "split", "ignore"])
    rows = connect(tables.root, bridge_id).sql(_REVIEWED).fetchall()
    for (bridge, path, content_hash), group in groupby(rows, lambda row: row[:3]):
        rgb = Evidence(archive, BridgeStore(tables, bridge)).photo(path, content_hash)
        if rgb is None:
            gone += 1
            continue
        cracks, key = [row[3:] for row in group], bridge_key(bridge)
        split = "val" if is_held_out(key) else "train"
        for number, (tile, mask, ignore) in enumerate(_tiles(rgb, cracks)):
            images = {"images": tile[..., ::-1], "ignore": ignore}
            images |= {"masks": mask} if split == "train" else {}
            paths = {
                folder: f"{folder}/{key}-{content_hash[:12]}-{number}.png" for folder in images
            }
            for folder, image in images.items():
                (out / paths[folder]).write(cv2.imencode(".png", image)[1].tobytes())
            cracked = int(mask.any())
            lines.writerow(
                [paths["images"], paths.get("masks"), cracked, key, split, paths["ignore"]]
            )
            tiles += 1
    (out / "index.csv").write(index.getvalue().encode())
    lost = f" ({count(gone, 'photo')} could no longer be read)" if gone else ""
    return f"{count(tiles, 'labelled tile')}{lost}"


def _tiles(
    rgb: np.ndarray, cracks: list[tuple[bytes, float, str | None]]
) -> Iterator[tuple[np.ndarray, ...]]:
    """Yields a tile of the photo, its mask and what to ignore, along each reviewed line."""
    room = np.maximum(np.array(rgb.shape[1::-1]) - TILE_PX, 0)
    for own in cracks:
        centreline, width_px, review = own
        if review in (None, "reopened"):
            continue
        points = np.concatenate(branches(centreline)).round().astype(int)
        tiles = min(int(np.ptp(points, axis=0).max()) // TILE_PX + 1, MOST_TILES)
        corners = np.clip(spaced_along(points, tiles) - TILE_PX // 2, 0, room)
        for left, top in dict.fromkeys(map(tuple, corners)):
            tile = rgb[top : top + TILE_PX, left : left + TILE_PX]
            mask, known = np.zeros((2, *tile.shape[:2]), np.uint8)
            draw = partial(_draw, corner=(left, top))
            draw(known, centreline, width_px + 2 * REVIEWED_PX, 255)
            for other in (other for other in cracks if other is not own):
                draw(known, other[0], other[1] + 2 * BRUSH_PX, 0)
            draw(known, centreline, width_px + BRUSH_PX, 255)
            draw(mask, centreline, width_px + BRUSH_PX, 255 * (review != "not_a_crack"))
            yield tile, mask, ~known


def _draw(
    tile: np.ndarray, centreline: bytes, width_px: float, value: int, corner: tuple[int, int]
) -> None:
    paths = [(path - corner).round().astype(np.int32) for path in branches(centreline)]
    cv2.polylines(tile, paths, False, value, round(width_px))
