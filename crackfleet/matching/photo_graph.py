"""All the photos of one bridge, and which of them show the same concrete and the same cracks."""

import datetime
import functools
import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from crackfleet.geometry import (
    inside,
    overlap,
    pack_homography,
    transform_points,
    unpack_homography,
)
from crackfleet.matching.links import DenseCentreline, link_cracks
from crackfleet.matching.registration import has_dark_line, register
from crackfleet.matching.shortlist import shortlist
from crackfleet.records import (
    SHARP_FINEST_PX,
    Crack,
    CrackLink,
    PhotoKey,
    PhotoMatch,
    SurfaceDescriptor,
)

MIN_OVERLAP = 0.08  # of a photo, for a pair that is only inferred from two others
ON_REJECTED_LINE_PX = 16  # with room for the error of a registration
MAX_INFERRED = 6  # pairs for each photo


@dataclass(eq=False)
class Photo:
    """A photo, or a frame of a clip that shows one of the clip's cracks."""

    key: PhotoKey
    surface: SurfaceDescriptor
    cracks: Sequence[Crack]
    inspection: datetime.date  # its first day
    finest_px: float = SHARP_FINEST_PX
    rejected_lines: bytes = b""
    kept_in: str = ""  # as in `Result`

    @property
    def model(self) -> str:
        """The version of the segmenter that read it, without that of a clip's fusion model."""
        return self.key.model_version.partition("+")[0]

    @property
    def complete(self) -> bool:
        """Whether `cracks` are all that it shows, which is not so for a frame."""
        return self.key.frame is None

    def may_show(self, points: np.ndarray) -> np.ndarray:
        """Which of these points lie on a line that it shows, though not as a crack."""
        if has_dark_line(self.surface, points):
            return np.ones(len(points), bool)
        lines = shapely.from_wkb(self.rejected_lines or None)
        return shapely.dwithin(lines, shapely.points(points), ON_REJECTED_LINE_PX)

    @functools.cached_property
    def match_key(self) -> str:
        """Its stored links are by the numbers of its cracks, which a correction can add to."""
        restored = b"".join(crack.centreline for crack in self.cracks if crack.restored)
        return str(self.key) + (f"+{hashlib.sha256(restored).hexdigest()[:12]}" if restored else "")


class PhotoGraph:
    """`known` holds the outcome of pairs tried before. `wanted` says which pairs matter."""

    def __init__(
        self,
        photos: Sequence[Photo],
        known: Iterable[PhotoMatch],
        wanted: Callable[[Photo, Photo], bool],
    ) -> None:
        self.photos = sorted(photos, key=lambda photo: photo.match_key)
        self.matches: list[PhotoMatch] = []  # the outcome of every pair that counts now
        self.neighbours: dict[Photo, dict[Photo, np.ndarray]] = {photo: {} for photo in self.photos}
        self.links: list[tuple[Photo, Photo, CrackLink]] = []
        self._known = {(match.first, match.second): match for match in known}
        self._lines = functools.lru_cache(256)(
            lambda photo: [DenseCentreline(crack) for crack in photo.cracks]
        )
        dates = sorted({photo.inspection for photo in self.photos})
        listed = shortlist(
            [p.surface for p in self.photos], [dates.index(p.inspection) for p in self.photos]
        )
        pairs = [(self.photos[first], self.photos[second]) for first, second in sorted(listed)]
        self._try(pair for pair in pairs if wanted(*pair))
        self._try(self._inferred(set(pairs)))

    def _try(self, pairs: Iterable[tuple[Photo, Photo]]) -> None:
        for first, second in pairs:
            match = self._known.get((first.match_key, second.match_key)) or self._match(
                first, second
            )
            self.matches.append(match)
            if match.homography:
                homography = unpack_homography(match.homography)
                self.neighbours[first][second] = homography
                self.neighbours[second][first] = np.linalg.inv(homography)
                self.links += [(first, second, found) for found in match.links]

    def _match(self, first: Photo, second: Photo) -> PhotoMatch:
        homography = register(first.surface, second.surface)
        if homography is None:
            return PhotoMatch(first.match_key, second.match_key, None, ())
        links = link_cracks(
            self._lines(first), first.surface, self._lines(second), second.surface, homography
        )
        return PhotoMatch(
            first.match_key, second.match_key, pack_homography(homography), tuple(links)
        )

    def _inferred(self, tried: set[tuple[Photo, Photo]]) -> list[tuple[Photo, Photo]]:
        """A photo's cracks may lie in a strip that it shares with a neighbour's neighbour, too
        narrow for the shortlist. Only cracks that an inspection has not shown are sought."""
        met: dict[tuple[Photo, int], set[datetime.date]] = {}
        for first, second, found in self.links:
            met.setdefault((first, found.first), set()).add(second.inspection)
            met.setdefault((second, found.second), set()).add(first.inspection)
        pairs: dict[tuple[Photo, Photo], None] = {}
        for photo, around in self.neighbours.items():
            wanted = self._beyond(photo, around, met, tried) if photo.cracks else []
            pairs |= dict.fromkeys(wanted[:MAX_INFERRED])
        return list(pairs)

    def _beyond(
        self,
        photo: Photo,
        around: dict[Photo, np.ndarray],
        met: dict[tuple[Photo, int], set[datetime.date]],
        tried: set[tuple[Photo, Photo]],
    ) -> list[tuple[Photo, Photo]]:
        routes = {
            far: (homography, onward)
            for near, homography in around.items()
            for far, onward in self.neighbours[near].items()
            if far is not photo and far not in around
        }
        found = []
        for far, (homography, onward) in routes.items():
            pair = (photo, far) if photo.match_key < far.match_key else (far, photo)
            unmet = [
                n for n in range(len(photo.cracks)) if far.inspection not in met.get((photo, n), ())
            ]
            if pair in tried or not unmet:
                continue
            through = onward @ homography
            shared = overlap(photo.surface.shape, through, far.surface.shape)
            if shared >= MIN_OVERLAP and any(
                inside(
                    transform_points(self._lines(photo)[n].points[::8], through), far.surface.shape
                ).any()
                for n in unmet
            ):
                found.append((-shared, far.match_key, pair))
        return [pair for _, _, pair in sorted(found, key=lambda item: item[:2])]
