"""A small archive whose cracks are known."""

from typing import NamedTuple

import cv2
import numpy as np

from crackfleet.storage import Location
from crackfleet.synthetic.cracks import crack_path, draw_crack
from crackfleet.synthetic.lookalikes import joint, shadow
from crackfleet.synthetic.surfaces import concrete, to_grey

SHAPE = (1200, 1600)


class Shot(NamedTuple):
    path: str
    width_mm: float | None  # of the drawn crack, if there is one
    mm_per_px: float
    scale_known: bool = True


INVENTORY = """bridge_id,name,material
000123,Mill Creek Bridge,reinforced
000207,Harbour Viaduct,prestressed
000318,Quarry Road Overpass,reinforced
"""
SHOTS = (
    Shot("000123/2025-05-12/pier-1/DJI_0001.JPG", 0.2, 0.1),
    Shot("000123/2025-05-12/pier-1/DJI_0002.JPG", None, 0.1),
    Shot("000123/2026-05-04/pier-1/DJI_0001.JPG", 0.6, 0.1),
    Shot("000123/2026-05-06/deck/DJI_0001.JPG", 2.4, 0.2),
    Shot("000123/2026-05-06/deck/DJI_0002.JPG", None, 0.2),
    Shot("000207/2026-06-18/girder-3/DJI_0001.JPG", 0.6, 0.1),
    Shot("000207/2026-06-18/girder-3/DJI_0002.JPG", 0.16, 0.1),
    Shot("000318/2026-07-02/abutment/IMG_0041.JPG", 0.8, 0.2, scale_known=False),
)


def photograph(seed: int, width_px: float | None, shape: tuple[int, int] = SHAPE) -> bytes:
    """A JPEG of concrete with a shadow, and either a crack of this width or a joint."""
    rng = np.random.default_rng(seed)
    surface = concrete(rng, shape) * (0.5 + 0.5 * cv2.blur(shadow(rng, shape), (25, 25)))
    if width_px is None:
        grey = to_grey(surface * joint(rng, shape))
    else:
        middle = shape[1] / 2, shape[0] / 2
        path = crack_path(rng, middle, rng.uniform(0, np.pi), 0.85 * min(shape))
        grey = draw_crack(surface, path, width_px)
    return cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, 92])[1].tobytes()


def write_fleet(archive: Location) -> None:
    files = {"bridges.csv": INVENTORY.encode()}
    for seed, shot in enumerate(SHOTS):
        files[shot.path] = photograph(seed, shot.width_mm and shot.width_mm / shot.mm_per_px)
        if shot.scale_known:
            folder = shot.path.rpartition("/")[0]
            facts = f"mm_per_px: {shot.mm_per_px}\nelement: {folder.rpartition('/')[2]}\n"
            files[f"{folder}/inspection.yaml"] = facts.encode()
    for path, data in files.items():
        (archive / path).write(data)
