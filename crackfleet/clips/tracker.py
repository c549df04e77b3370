"""From the cracks in each frame of a clip to the cracks of the clip."""

from collections.abc import Collection, Sequence

import numpy as np

from crackfleet.clips.followed import MIN_SHARED, Sighting, Trail
from crackfleet.geometry import chained, inside, translation
from crackfleet.matching.registration import register
from crackfleet.records import Crack, Look

MAX_OPEN = 512  # trails that can still be met again
MAX_RECALLED = 8  # earlier views that a new crack is looked for in
SLIP_PX, SHAPE_PX, SHAPE_SHARE = 64, 2.0, 0.7
# A doubtful line that shows in under a quarter of the frames that look at it is noise.
MAX_MISSED_PER_SEEN = 3


class Trails:
    def __init__(self) -> None:
        self._open: list[Trail] = []  # the latest seen comes last
        self._closed: list[Crack] = []

    def move(self, motion: np.ndarray | None) -> None:
        """To the next measured frame, by this homography if it is known."""
        for trail in self._open:
            trail.to_now = chained(trail.to_now, motion)

    def see_none(self, shape: tuple[int, ...]) -> None:
        self._pass_over(self._open, self._in_view(shape))

    def see(self, view: Look, cracks: Sequence[Crack], sharpness: float) -> None:
        sightings = [Sighting(crack, view, sharpness) for crack in cracks]
        visible = self._in_view(view.shape)
        matches = [_along(sighting, visible) for sighting in sightings]
        if not all(matches):
            self._recall(view)
            visible = self._in_view(view.shape)
            matches = [_along(sighting, visible) for sighting in sightings]
        free = [
            trail for trail in self._open[-MAX_RECALLED:] if not any(trail in m for m in matches)
        ]
        groups: dict[Trail, list[Sighting]] = {}
        homes: dict[Trail, Trail] = {}
        for sighting, found in zip(sightings, matches, strict=True):
            found = found or [trail for trail in free if _slipped(trail, sighting)] or [Trail(view)]
            for trail in found:
                if homes.setdefault(trail, trail) is trail and trail not in groups:
                    trail.move_to(view)
                    groups[trail] = []
            home, *others = dict.fromkeys(homes[trail] for trail in found)
            for other in others:
                home.absorb(other)
                groups[home] += groups.pop(other)
                homes = {trail: home if old is other else old for trail, old in homes.items()}
            groups[home].append(sighting)
        for trail, pieces in groups.items():
            trail.add(pieces)
        rest = [trail for trail in self._open if trail not in homes]
        self._pass_over(rest, visible)
        self._open = rest + list(groups)
        self._close(len(self._open) - MAX_OPEN)

    def frames(self) -> set[int | None]:
        """Those that a crack is, or may yet be, shown on."""
        return {crack.frame for crack in self._closed}.union(
            *(trail.frames() for trail in self._open)
        )

    def cracks(self) -> list[Crack]:
        self._close(len(self._open))
        return self._closed

    def _in_view(self, shape: tuple[int, ...]) -> dict[Trail, np.ndarray]:
        placed = {trail: trail.placed() for trail in self._open if trail.to_now is not None}
        return {t: at for t, at in placed.items() if inside(at, shape).sum() >= MIN_SHARED}

    def _pass_over(self, trails: Sequence[Trail], visible: Collection[Trail]) -> None:
        for trail in trails:
            trail.missed += trail in visible
            trail.strayed |= trail not in visible

    def _recall(self, view: Look) -> None:
        """Place again, by the look of the surface, the trails that the camera may be back at."""
        adrift: dict[Look, list[Trail]] = {}
        for trail in reversed(self._open):
            near = trail.strayed and inside(trail.placed(), view.shape, -min(view.shape) / 2).any()
            if near or trail.to_now is None:
                adrift.setdefault(trail.view, []).append(trail)
        for earlier, trails in list(adrift.items())[:MAX_RECALLED]:
            if (homography := register(earlier, view)) is not None:
                for trail in trails:
                    trail.to_now = homography

    def _close(self, count: int) -> None:
        for _ in range(count):
            trail = self._open.pop(0)
            crack, fleeting = trail.crack(), trail.missed > MAX_MISSED_PER_SEEN * trail.seen
            if crack.is_clear or not fleeting:
                self._closed.append(crack)


def _along(sighting: Sighting, visible: dict[Trail, np.ndarray]) -> list[Trail]:
    return [trail for trail, points in visible.items() if sighting.runs_along(points)]


def _slipped(trail: Trail, sighting: Sighting) -> bool:
    """On a bare surface the motion is misjudged, and only the crack's own shape shows where it
    went. If a small shift lays the trail on the sighting, the trail is moved by it."""
    points = trail.placed()
    points = points[inside(points, sighting.view.shape, -SLIP_PX)]
    shift = sighting.likeliest_shift(points, SLIP_PX)
    if shift is None:
        return False
    shown = points[inside(points + shift, sighting.view.shape)] + shift
    shared = np.count_nonzero(sighting.near(shown, SHAPE_PX))
    if shared < max(SHAPE_SHARE * min(len(shown), len(sighting.points)), 3 * MIN_SHARED):
        return False
    slip = translation(shift)
    trail.to_now = slip if trail.to_now is None else slip @ trail.to_now
    return True
