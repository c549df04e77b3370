"""Builds tracks: the sightings of one physical crack, laid over each other in one photo."""

import datetime
import hashlib
import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import shapely

from crackfleet.geometry import branches, pixel_sizes, unpack_homography
from crackfleet.matching.photo_graph import Photo, PhotoGraph
from crackfleet.records import Crack, TrackAnchor

ANCHOR_PX = 6  # a new model's centreline passes this close to the old one's

# For each sighting, its links: the points shared, the other sighting, and the homography from it.
type _Edges = dict[Sighting, list[tuple[int, Sighting, np.ndarray]]]


class Sighting(NamedTuple):
    """One crack in one photo."""

    photo: Photo
    number: int  # among the photo's cracks

    @property
    def crack(self) -> Crack:
        return self.photo.cracks[self.number]

    @property
    def order(self) -> tuple[datetime.date, str, int]:
        return self.photo.inspection, self.photo.match_key, self.number


@dataclass
class Track:
    """The sightings of one physical crack, each with its homography to the reference photo.

    The reference photo is that of the longest sighting in the latest inspection.
    """

    to_reference: dict[Sighting, np.ndarray]  # oldest first
    links: _Edges
    id: str = ""

    def between(self, start: Sighting, end: Sighting) -> np.ndarray:
        """Returns the homography from one sighting's photo to another's, by their link if any."""
        direct = (homography for _, other, homography in self.links[end] if other == start)
        through = np.linalg.solve(self.to_reference[end], self.to_reference[start])
        return next(direct, through)


def find_tracks(graph: PhotoGraph) -> list[Track]:
    """Groups the linked cracks of a bridge's photos into tracks, oldest first and without ids."""
    sightings = [Sighting(photo, n) for photo in graph.photos for n in range(len(photo.cracks))]
    edges: _Edges = {sighting: [] for sighting in sightings}
    for first, second, link in graph.links:
        one, other = Sighting(first, link.first), Sighting(second, link.second)
        homography = unpack_homography(link.homography)
        edges[other].append((link.shared, one, homography))
        edges[one].append((link.shared, other, np.linalg.inv(homography)))
    tracks, placed = [], set[Sighting]()
    sightings.sort(key=lambda s: (s.photo.inspection, s.crack.length_px, s.order), reverse=True)
    for sighting in sightings:
        if sighting not in placed:
            to_reference = dict(_lay_over(sighting, edges, placed))
            placed |= to_reference.keys()
            in_order = dict(sorted(to_reference.items(), key=lambda item: item[0].order))
            tracks.append(Track(in_order, edges))
    return sorted(tracks, key=lambda track: next(iter(track.to_reference)).order)


def _lay_over(
    root: Sighting, edges: _Edges, placed: set[Sighting]
) -> Iterator[tuple[Sighting, np.ndarray]]:
    """Yields each linked sighting and its homography to `root`, by the fewest, longest links.

    One that would lie wholly beyond the reference photo's horizon is left to begin a track of its
    own.
    """
    waiting, done, count = [(0, 0, 0, root, np.eye(3))], set(), 0
    while waiting:
        hops, _, _, sighting, to_root = heapq.heappop(waiting)
        is_free = sighting not in done and sighting not in placed
        if is_free and (not hops or _is_in_front(sighting, to_root)):
            done.add(sighting)
            yield sighting, to_root
            for shared, other, to_seen in edges[sighting]:
                if other not in done:
                    count += 1
                    heapq.heappush(waiting, (hops + 1, -shared, count, other, to_root @ to_seen))


def _is_in_front(sighting: Sighting, to_reference: np.ndarray) -> bool:
    _, across = pixel_sizes(branches(sighting.crack.centreline), to_reference)
    return bool(np.isfinite(across).any())


def name_tracks(
    bridge_id: str, tracks: Sequence[Track], anchors: Sequence[TrackAnchor]
) -> list[TrackAnchor]:
    """Gives each track its id, and returns the track anchors that will keep it.

    An anchor ties an id to a point of a photo, so it outlasts a move, a rescore and a late upload.
    Where tracks join, the id given first stays. Where one splits, its larger part keeps it.
    """
    by_place: dict[str, list[TrackAnchor]] = {}
    for anchor in anchors:
        by_place.setdefault(anchor.place, []).append(anchor)
    births = {anchor.track_id: anchor.born for anchor in anchors}
    claims = Counter(
        (anchor.track_id, index)
        for index, track in enumerate(tracks)
        for sighting in track.to_reference
        for anchor in _anchors_on(sighting, by_place.get(_place(sighting), ()))
    )
    taken, now = set(), max(births.values(), default=0) + 1
    by_precedence = sorted(claims, key=lambda claim: (births[claim[0]], -claims[claim], claim))
    for track_id, index in by_precedence:
        if track_id not in taken and not tracks[index].id:
            tracks[index].id = track_id
            taken.add(track_id)
    for track in tracks:
        first = next(iter(track.to_reference))
        name = f"{bridge_id}/{first.photo.key}/{first.number}"
        while not track.id:
            name = hashlib.sha256(name.encode()).hexdigest()[:16]
            track.id = "" if name in births else name
    return [
        TrackAnchor(track.id, births.get(track.id, now), _place(sighting), *_middle(sighting.crack))
        for track in tracks
        for sighting in track.to_reference
    ]


def _anchors_on(sighting: Sighting, anchors: Sequence[TrackAnchor]) -> list[TrackAnchor]:
    if not anchors:
        return []
    points = shapely.points([(anchor.x, anchor.y) for anchor in anchors])
    away = shapely.distance(shapely.from_wkb(sighting.crack.centreline), points)
    reach_px = ANCHOR_PX + sighting.crack.width_px / 2
    return [anchor for anchor, px in zip(anchors, away, strict=True) if px <= reach_px]


def _place(sighting: Sighting) -> str:
    key = sighting.photo.key
    return f"{key.content_hash[:16]}/{'' if key.frame is None else key.frame}"


def _middle(crack: Crack) -> tuple[float, float]:
    main = branches(crack.centreline)[0]
    return float(main[len(main) // 2, 0]), float(main[len(main) // 2, 1])
