"""Decides which cracks of two registered photos are the same crack."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import shapely
from scipy.spatial import KDTree

from crackfleet.geometry import inside, pack_homography, transform_points, translation
from crackfleet.records import Crack, CrackLink, SurfaceDescriptor

STEP_PX = 2.0
# Registration is good to about this many pixels of the small copy. Lens distortion and relief can
# put a crack further off, and then it takes a long stretch of the same shape to prove a link.
NEAR_COPY_PX, FAR_COPY_PX = 2.5, 10.0
SHAPE_PX, SHAPE_SHARE = 2.5, 0.6
MIN_SHARED, SURELY_SHARED = 10, 60  # points
PROBES, SAMPLES = 32, 256  # points that stand for a long line


class DenseCentreline:
    """A crack's centreline as closely spaced points, in a tree for finding the nearest."""

    def __init__(self, crack: Crack) -> None:
        line = shapely.segmentize(shapely.from_wkb(crack.centreline), STEP_PX)
        self.points = shapely.get_coordinates(line)
        self.tree = KDTree(self.points)
        self.tolerance_px = SHAPE_PX + 0.15 * crack.width_px

    def near(self, points: np.ndarray, tolerance_px: float) -> np.ndarray:
        """Returns which `points` lie within `tolerance_px` of this line. They must be finite."""
        return np.isfinite(self.tree.query(points, distance_upper_bound=tolerance_px)[0])

    def likeliest_shift(self, points: np.ndarray, slack_px: float) -> np.ndarray | None:
        """Returns the shift of at most `slack_px` that lays most of `points` on this line."""
        some = points[:: len(points) // SAMPLES + 1]
        close = some[self.near(some, slack_px)]
        if not len(close):
            return None
        probes = close[:: len(close) // PROBES + 1]
        around = self.tree.query_ball_point(probes, slack_px, np.inf, return_sorted=False)
        own = np.fromiter(chain.from_iterable(around), int)
        shifts = self.points[own] - np.repeat(probes, [len(one) for one in around], axis=0)
        cells = ((shifts + slack_px) // SHAPE_PX).astype(int) @ (int(slack_px) + 1, 1)
        return shifts[cells == np.bincount(cells).argmax()].mean(axis=0)


def link_cracks(
    lines: Sequence[DenseCentreline],
    surface: SurfaceDescriptor,
    others: Sequence[DenseCentreline],
    other_surface: SurfaceDescriptor,
    homography: np.ndarray,
) -> Iterator[CrackLink]:
    """Yields a link for each of `lines` and each of `others` that the homography lays it on."""
    if not (lines and others):
        return
    copy_px = max(max(other_surface.shape) / other_surface.side_px, 2)
    boxes = np.array([(*other.tree.mins, *other.tree.maxes) for other in others])
    boxes += FAR_COPY_PX * copy_px * np.array([-1, -1, 1, 1])
    back = np.linalg.inv(homography)
    for first, line in enumerate(lines):
        points = transform_points(line.points, homography)
        points = points[inside(points, other_surface.shape)]
        if len(points) < MIN_SHARED:
            continue
        meets = (boxes[:, :2] <= points.max(axis=0)) & (boxes[:, 2:] >= points.min(axis=0))
        for second in np.flatnonzero(meets.all(axis=1)).tolist():
            other = others[second]
            in_both = inside(transform_points(other.points, back), surface.shape)
            most = min(len(points), int(in_both.sum()))
            if found := _align(points, other, most, copy_px):
                yield CrackLink(first, second, pack_homography(found[0] @ homography), found[1])


def _align(
    points: np.ndarray, other: DenseCentreline, most: int, copy_px: float
) -> tuple[np.ndarray, int] | None:
    """Returns the correction that lays `points` on the other line, and how many then lie on it.

    `most` is how many points the two lines could share. Returns None if too few do.
    """
    needed_near = max(min(SHAPE_SHARE * most, SURELY_SHARED), MIN_SHARED)
    needed_far = max(SHAPE_SHARE * most, SURELY_SHARED)
    for slack, least in ((NEAR_COPY_PX, needed_near), (FAR_COPY_PX, needed_far)):
        shift = other.likeliest_shift(points, slack * copy_px) if len(points) >= least else None
        if shift is not None:
            correction = _refinement(points + shift, other) @ translation(shift)
            some = transform_points(points[:: len(points) // SAMPLES + 1], correction)
            shared = round(float(other.near(some, other.tolerance_px).mean()) * len(points))
            if shared >= least:
                return correction, shared
    return None


def _refinement(points: np.ndarray, other: DenseCentreline) -> np.ndarray:
    """Returns a slight affine change that brings the points closer still to the other line.

    It is held back across the crack, where the points say nothing and a width would be stretched.
    """
    points = points[:: len(points) // 96 + 1]
    middle = points.mean(axis=0)
    terms, change = np.column_stack([points - middle, np.ones(len(points))]), np.zeros((3, 2))
    for _ in range(3):
        moved = points + terms @ change
        distance, nearest = other.tree.query(moved, distance_upper_bound=3 * other.tolerance_px)
        near = np.isfinite(distance)
        stiffness = np.diag([60.0**2 * near.sum() + 1] * 2 + [1e-3])
        offsets = other.points[nearest[near]] - points[near]
        change = np.linalg.solve(terms[near].T @ terms[near] + stiffness, terms[near].T @ offsets)
    affine = np.eye(3) + np.vstack([change.T, np.zeros(3)])
    return translation(middle) @ affine @ translation(-middle)
