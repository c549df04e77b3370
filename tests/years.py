"""One surface over the years, in an archive."""

import functools

import numpy as np

from crackfleet.synthetic.cracks import draw_crack
from crackfleet.synthetic.strokes import crack_path
from crackfleet.synthetic.surfaces import concrete
from crackfleet.synthetic.visits import ViewVariation, revisit

WALL, PHOTO = (800, 1100), (480, 640)
GENTLE = ViewVariation(turn_degrees=15, tilt_degrees=3, zoom=1, blur_px=0.7)


@functools.cache
def surface(seed=0):
    return concrete(np.random.default_rng(seed), WALL)


def line(length_px=300, heading=0.3, x=0, y=0, seed=0):
    return crack_path(np.random.default_rng(seed), (550 + x, 400 + y), heading, length_px, 0.25)


def cracked(width_px, path=None, on=None):
    wall = surface() if on is None else on
    return (
        draw_crack(wall, line() if path is None else path, width_px, blur_px=0.4)
        if np.any(width_px)
        else wall
    )


def visit(site, year, wall, name="a", spread=GENTLE, bridge="1", **options):
    rng = np.random.default_rng([year, *name.encode()])
    path = f"{bridge}/{year}-05-15/{name}.jpg"
    site.put(path, revisit(wall, options.pop("shape", PHOTO), rng, spread, **options).jpeg)
    return path


def history(site, widths_px, **options):
    return [
        visit(site, 2020 + age, cracked(width), **options) for age, width in enumerate(widths_px)
    ]


def trend(site, settings=None):
    site.score(settings)
    (row,) = site.rows("trends")
    return row


def tapered(wide_px, thin_px=2, on=None):
    """A crack across the wall whose right half is wide. `LEFT` aims a photo at the rest."""
    path = line(820, 0)
    widths = np.interp(path[:, 0], (540, 590), (thin_px, wide_px))
    return cracked(widths, path, on)


WHOLE, LEFT = {"shape": (480, 1000)}, {"shape": (480, 480), "centre_px": (-290, 0)}


def verdict(site, settings=None, bridge="1"):
    """A bridge's state and class."""
    site.score(settings)
    (row,) = (row for row in site.rows("bridges") if row["bridge_id"] == bridge)
    return row["state"], row["priority_class"]
