"""Lines in the pixels of a photo. Points are (n, 2) arrays of x and y."""

import numpy as np
import shapely

from crackfleet.records import Crack

SPOT_VERTICES = 11


def path_length(points: np.ndarray) -> float:
    return float(np.hypot(*np.diff(points, axis=0).T).sum())


def normals(points: np.ndarray) -> np.ndarray:
    ends = np.concatenate([points[:1], points, points[-1:]])
    dx, dy = (ends[2:] - ends[:-2]).T
    return (np.array([-dy, dx]) / np.maximum(np.hypot(dx, dy), 1e-6)).T


def moved(points: np.ndarray, homography: np.ndarray) -> np.ndarray:
    """NaN for a point that passes behind the camera."""
    mapped = points @ homography[:, :2].T + homography[:, 2]
    return mapped[:, :2] / np.where(mapped[:, 2:] > 1e-9, mapped[:, 2:], np.nan)


def chained(first: np.ndarray | None, then: np.ndarray | None) -> np.ndarray | None:
    """Two homographies as one. It is unknown if either is."""
    return None if first is None or then is None else then @ first


def inside(points: np.ndarray, shape: tuple[int, ...], margin_px: float = 0) -> np.ndarray:
    """Which points lie this far within a photo of `shape`. A negative margin reaches outside."""
    return ((points >= margin_px) & (points <= np.array(shape[1::-1]) - 1 - margin_px)).all(axis=1)


def branches(centreline: bytes) -> list[np.ndarray]:
    return [
        shapely.get_coordinates(part) for part in shapely.get_parts(shapely.from_wkb(centreline))
    ]


def vertices(crack: Crack) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """The points of each branch, and the widths at them."""
    paths = branches(crack.centreline)
    ends = np.cumsum([len(path) for path in paths])[:-1]
    return paths, np.split(np.frombuffer(crack.widths_px, "<f4"), ends)


def widest_spot(crack: Crack) -> np.ndarray:
    """The middle of the stretch that stays widest. A branch's ends count as having no width."""
    paths, widths = vertices(crack)
    held = []
    for along in widths:
        padded = np.pad(np.nan_to_num(along), SPOT_VERTICES // 2)
        stretches = np.sort(np.lib.stride_tricks.sliding_window_view(padded, SPOT_VERTICES), axis=1)
        held.append(stretches[:, : SPOT_VERTICES // 2].mean(axis=1))
    return np.concatenate(paths)[np.argmax(np.concatenate(held))]
