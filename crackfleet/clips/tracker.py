"""From the cracks in each frame of a clip to the cracks of the clip."""

from collections.abc import Collection, Sequence

import numpy as np

from crackfleet.clips.followed import MIN_SHARED, FollowedCrack, FrameSighting
from crackfleet.geometry import chain_homographies, inside, translation
from crackfleet.matching.registration import register
from crackfleet.records import Crack, SurfaceDescriptor

MAX_OPEN = 512  # tracks that can still be met again
MAX_RECALLED = 8  # earlier views that a new crack is looked for in
SLIP_PX, SHAPE_PX, SHAPE_SHARE = 64, 2.0, 0.7
# A doubtful line that shows in under a quarter of the frames that look at it is noise.
MAX_MISSED_PER_SEEN = 3


class ClipTracker:
    def __init__(self) -> None:
        self._open: list[FollowedCrack] = []  # the latest seen comes last
        self._closed: list[Crack] = []

    def move(self, motion: np.ndarray | None) -> None:
        """To the next measured frame, by this homography if it is known."""
        for track in self._open:
            track.to_now = chain_homographies(track.to_now, motion)

    def see_none(self, shape: tuple[int, ...]) -> None:
        self._pass_over(self._open, self._in_view(shape))

    def see(self, view: SurfaceDescriptor, cracks: Sequence[Crack], sharpness: float) -> None:
        sightings = [FrameSighting(crack, view, sharpness) for crack in cracks]
        visible = self._in_view(view.shape)
        matches = [_along(sighting, visible) for sighting in sightings]
        if not all(matches):
            self._recall(view)
            visible = self._in_view(view.shape)
            matches = [_along(sighting, visible) for sighting in sightings]
        free = [
            track for track in self._open[-MAX_RECALLED:] if not any(track in m for m in matches)
        ]
        groups: dict[FollowedCrack, list[FrameSighting]] = {}
        homes: dict[FollowedCrack, FollowedCrack] = {}
        for sighting, found in zip(sightings, matches, strict=True):
            found = (
                found
                or [track for track in free if _slipped(track, sighting)]
                or [FollowedCrack(view)]
            )
            for track in found:
                if homes.setdefault(track, track) is track and track not in groups:
                    track.move_to(view)
                    groups[track] = []
            home, *others = dict.fromkeys(homes[track] for track in found)
            for other in others:
                home.absorb(other)
                groups[home] += groups.pop(other)
                homes = {track: home if old is other else old for track, old in homes.items()}
            groups[home].append(sighting)
        for track, pieces in groups.items():
            track.add(pieces)
        rest = [track for track in self._open if track not in homes]
        self._pass_over(rest, visible)
        self._open = rest + list(groups)
        self._close(len(self._open) - MAX_OPEN)

    def frames(self) -> set[int | None]:
        """Those that a crack is, or may yet be, shown on."""
        return {crack.frame for crack in self._closed}.union(
            *(track.frames() for track in self._open)
        )

    def cracks(self) -> list[Crack]:
        self._close(len(self._open))
        return self._closed

    def _in_view(self, shape: tuple[int, ...]) -> dict[FollowedCrack, np.ndarray]:
        placed = {track: track.placed() for track in self._open if track.to_now is not None}
        return {t: at for t, at in placed.items() if inside(at, shape).sum() >= MIN_SHARED}

    def _pass_over(
        self, tracks: Sequence[FollowedCrack], visible: Collection[FollowedCrack]
    ) -> None:
        for track in tracks:
            track.missed += track in visible
            track.strayed |= track not in visible

    def _recall(self, view: SurfaceDescriptor) -> None:
        """Place again, by the look of the surface, the tracks that the camera may be back at."""
        adrift: dict[SurfaceDescriptor, list[FollowedCrack]] = {}
        for track in reversed(self._open):
            near = track.strayed and inside(track.placed(), view.shape, -min(view.shape) / 2).any()
            if near or track.to_now is None:
                adrift.setdefault(track.view, []).append(track)
        for earlier, tracks in list(adrift.items())[:MAX_RECALLED]:
            if (homography := register(earlier, view)) is not None:
                for track in tracks:
                    track.to_now = homography

    def _close(self, count: int) -> None:
        for _ in range(count):
            track = self._open.pop(0)
            crack, fleeting = track.crack(), track.missed > MAX_MISSED_PER_SEEN * track.seen
            if crack.is_clear or not fleeting:
                self._closed.append(crack)


def _along(
    sighting: FrameSighting, visible: dict[FollowedCrack, np.ndarray]
) -> list[FollowedCrack]:
    return [track for track, points in visible.items() if sighting.runs_along(points)]


def _slipped(track: FollowedCrack, sighting: FrameSighting) -> bool:
    """On a bare surface the motion is misjudged, and only the crack's own shape shows where it
    went. If a small shift lays the track on the sighting, the track is moved by it."""
    points = track.placed()
    points = points[inside(points, sighting.view.shape, -SLIP_PX)]
    shift = sighting.likeliest_shift(points, SLIP_PX)
    if shift is None:
        return False
    shown = points[inside(points + shift, sighting.view.shape)] + shift
    shared = np.count_nonzero(sighting.near(shown, SHAPE_PX))
    if shared < max(SHAPE_SHARE * min(len(shown), len(sighting.points)), 3 * MIN_SHARED):
        return False
    slip = translation(shift)
    track.to_now = slip if track.to_now is None else slip @ track.to_now
    return True
