"""Tracks: the sightings of one physical crack, laid over each other in one photo's pixels."""

import datetime
import hashlib
import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import shapely

from crackfleet.geometry import branches, stretches, unpacked
from crackfleet.matching.photo_graph import Photo, Survey
from crackfleet.records import Crack, Mark

MARK_PX = 6  # a new model's centreline passes this close to the old one's


class Seen(NamedTuple):
    photo: Photo
    number: int  # among the photo's cracks

    @property
    def crack(self) -> Crack:
        return self.photo.cracks[self.number]

    @property
    def order(self) -> tuple[datetime.date, str, int]:
        return self.photo.inspection, self.photo.key, self.number


@dataclass
class Track:
    """The chart is the pixel grid of the longest sighting in the latest inspection."""

    to_chart: dict[Seen, np.ndarray]  # oldest first
    id: str = ""


def find_tracks(survey: Survey) -> list[Track]:
    edges: dict[Seen, list[tuple[int, Seen, np.ndarray]]] = {
        Seen(photo, number): [] for photo in survey.photos for number in range(len(photo.cracks))
    }
    for first, second, link in survey.links:
        one, other, homography = (
            Seen(first, link.first),
            Seen(second, link.second),
            unpacked(link.homography),
        )
        edges[other].append((link.shared, one, homography))
        edges[one].append((link.shared, other, np.linalg.inv(homography)))
    tracks, placed = [], set[Seen]()
    for seen in sorted(
        edges, key=lambda s: (s.photo.inspection, s.crack.length_px, s.order), reverse=True
    ):
        if seen not in placed:
            to_chart = dict(_spread(seen, edges, placed))
            placed |= to_chart.keys()
            tracks.append(Track(dict(sorted(to_chart.items(), key=lambda item: item[0].order))))
    return sorted(tracks, key=lambda track: next(iter(track.to_chart)).order)


def _spread(
    anchor: Seen, edges: dict[Seen, list[tuple[int, Seen, np.ndarray]]], placed: set[Seen]
) -> Iterator[tuple[Seen, np.ndarray]]:
    """Each sighting's homography to the anchor, by the fewest and then the longest links.

    One that would lie wholly beyond the chart's horizon is left to begin a track of its own.
    """
    waiting, done, count = [(0, 0, 0, anchor, np.eye(3))], set(), 0
    while waiting:
        hops, _, _, seen, to_anchor = heapq.heappop(waiting)
        if seen not in done and seen not in placed and (not hops or _is_charted(seen, to_anchor)):
            done.add(seen)
            yield seen, to_anchor
            for shared, other, to_seen in edges[seen]:
                if other not in done:
                    count += 1
                    heapq.heappush(waiting, (hops + 1, -shared, count, other, to_anchor @ to_seen))


def _is_charted(seen: Seen, to_chart: np.ndarray) -> bool:
    return bool(np.isfinite(stretches(branches(seen.crack.centreline), to_chart)[1]).any())


def name_tracks(bridge_id: str, tracks: Sequence[Track], marks: Sequence[Mark]) -> list[Mark]:
    """Give each track its id, and return the marks that will keep it.

    A mark ties an id to a point of a photo, so it outlasts a move, a rescore and a late upload.
    Where tracks join, the id given first stays. Where one splits, its larger part keeps it.
    """
    by_place: dict[str, list[Mark]] = {}
    for mark in marks:
        by_place.setdefault(mark.place, []).append(mark)
    births = {mark.track_id: mark.born for mark in marks}
    claims = Counter(
        (mark.track_id, index)
        for index, track in enumerate(tracks)
        for seen in track.to_chart
        for mark in _marks_on(seen, by_place.get(_place(seen), ()))
    )
    taken, now = set(), max(births.values(), default=0) + 1
    for track_id, index in sorted(
        claims, key=lambda claim: (births[claim[0]], -claims[claim], claim)
    ):
        if track_id not in taken and not tracks[index].id:
            tracks[index].id = track_id
            taken.add(track_id)
    for track in tracks:
        first = next(iter(track.to_chart))
        name = f"{bridge_id}/{first.photo.key}/{first.number}"
        while not track.id:
            name = hashlib.sha256(name.encode()).hexdigest()[:16]
            track.id = "" if name in births else name
    return [
        Mark(track.id, births.get(track.id, now), _place(seen), *_middle(seen.crack))
        for track in tracks
        for seen in track.to_chart
    ]


def _marks_on(seen: Seen, marks: Sequence[Mark]) -> list[Mark]:
    if not marks:
        return []
    points = shapely.points([(mark.x, mark.y) for mark in marks])
    away = shapely.distance(shapely.from_wkb(seen.crack.centreline), points)
    return [
        mark
        for mark, px in zip(marks, away, strict=True)
        if px <= MARK_PX + seen.crack.width_px / 2
    ]


def _place(seen: Seen) -> str:
    content_hash, _, frame = seen.photo.key.split("/")
    return f"{content_hash[:16]}/{frame}"


def _middle(crack: Crack) -> tuple[float, float]:
    main = branches(crack.centreline)[0]
    return float(main[len(main) // 2, 0]), float(main[len(main) // 2, 1])
