"""This module exports reviewed cracks as training tiles, with an index for `train segmenter`."""

import csv
import io
from collections.abc import Iterator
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
_REVIEWED = """
    select bridge_id, path, content_hash, centreline, width_px, review
    from cracks join observations using (bridge_id, path)
    where kind = 'photo' and path in (select path from cracks where review is not null)
    order by path, crack_id
"""


def export_labels(tables: Tables, out: Location, bridge_id: str | None = None) -> str:
    """Writes tiles, masks and an index.csv to `out`, and returns what was written, in words.

    The masks are model-labelled: they hold each find that was not dismissed.
    """
    archive, index = tables.archive(), io.StringIO()
    lines, tiles, gone = csv.writer(index), 0, 0
    lines.writerow(["image", "mask", "cracked", "group", "split"])
    rows = connect(tables.root, bridge_id).sql(_REVIEWED).fetchall()
    for (bridge, path, content_hash), group in groupby(rows, lambda row: row[:3]):
        rgb = Evidence(archive, BridgeStore(tables, bridge)).photo(path, content_hash)
        if rgb is None:
            gone += 1
            continue
        cracks, key = [row[3:] for row in group], bridge_key(bridge)
        for number, (tile, mask) in enumerate(_tiles(rgb, cracks)):
            name = f"{key}-{content_hash[:12]}-{number}.png"
            (out / "images" / name).write(cv2.imencode(".png", tile[..., ::-1])[1].tobytes())
            (out / "masks" / name).write(cv2.imencode(".png", mask)[1].tobytes())
            split = "val" if is_held_out(key) else "train"
            lines.writerow([f"images/{name}", f"masks/{name}", int(mask.any()), key, split])
            tiles += 1
    (out / "index.csv").write(index.getvalue().encode())
    lost = f" ({count(gone, 'photo')} could no longer be read)" if gone else ""
    return f"{count(tiles, 'labelled tile')}{lost}"


def _tiles(
    rgb: np.ndarray, cracks: list[tuple[bytes, float, str | None]]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yields a tile of the photo and its mask at points along each reviewed crack."""
    mask, middles = np.zeros(rgb.shape[:2], np.uint8), list[np.ndarray]()
    for centreline, width_px, review in cracks:
        paths = [path.round().astype(np.int32) for path in branches(centreline)]
        if review != "not_a_crack":
            cv2.polylines(mask, paths, False, 255, round(width_px + BRUSH_PX))
        if review and review != "reopened":
            points = np.concatenate(paths)
            tiles = min(int(np.ptp(points, axis=0).max()) // TILE_PX + 1, MOST_TILES)
            middles += list(spaced_along(points, tiles))
    room = np.maximum(np.array(mask.shape[::-1]) - TILE_PX, 0)
    for left, top in dict.fromkeys(tuple(np.clip(m - TILE_PX // 2, 0, room)) for m in middles):
        window = np.s_[top : top + TILE_PX, left : left + TILE_PX]
        yield rgb[window], mask[window]
