"""Cracks in single photos, without Ray or tables."""

import os
from dataclasses import dataclass

from crackfleet.archive.facts import Facts
from crackfleet.archive.photos import decode_colour, decode_grey, open_photo
from crackfleet.archive.scale import MM_PER_PX_RANGE, find_scale
from crackfleet.archive.tags import read_tags
from crackfleet.assessment.rating import Rating, rate
from crackfleet.errors import BadFileError, UsageError
from crackfleet.records import Crack, Quality, Scale
from crackfleet.reporting.overlay import Mark, draw_overlay
from crackfleet.scoring.models import load_finder
from crackfleet.settings import Settings
from crackfleet.states import Material, State, worst
from crackfleet.storage import Location, Where, locate

MAX_THREADS = 8  # one photo gains nothing from more


@dataclass(frozen=True)
class Findings:
    scale: Scale | None
    cracks: list[tuple[Crack, Rating]]  # widest first
    overlay: Location | None
    quality: Quality

    @property
    def state(self) -> State:
        return worst(rating.state for _, rating in self.cracks)


class PhotoDetector:
    """Loads the model once. With `out`, it also draws each photo's cracks into that folder."""

    def __init__(
        self,
        settings: Settings | None = None,
        mm_per_px: float | None = None,
        material: Material = Material.REINFORCED,
        out: Where | None = None,
    ) -> None:
        if mm_per_px is not None and not MM_PER_PX_RANGE[0] <= mm_per_px <= MM_PER_PX_RANGE[1]:
            raise UsageError("mm per pixel must lie between {:g} and {:g}".format(*MM_PER_PX_RANGE))
        settings = settings or Settings()
        threads = min(os.cpu_count() or 1, MAX_THREADS)
        self._detector = load_finder(settings.detection).detector(threads)
        self._facts, self._limits = (
            Facts(mm_per_px=mm_per_px),
            settings.limits.of(Material(material)),
        )
        self._out = None if out is None else locate(out)
        self._names: set[str] = set()

    def __call__(self, photo: Where) -> Findings:
        """Raises `BadFileError` or `StorageError` for a photo that cannot be scored."""
        file = locate(photo)
        data = file.read()
        try:
            tags = read_tags(open_photo(data))
            if tags.thermal:
                raise BadFileError("a thermal frame cannot be scored")
            grey = decode_grey(data)
        except BadFileError as error:
            raise BadFileError(f"{file}: {error}") from None
        scale = find_scale(self._facts, tags, *grey.shape[::-1])
        found, _, quality = self._detector.examine(grey)
        cracks = [(crack, rate(crack, scale, self._limits)) for crack in found]
        overlay = None
        if self._out:
            overlay = self._out / self._unused_name(file)
            marks = [_mark(number, *pair) for number, pair in enumerate(cracks, 1)]
            overlay.write(draw_overlay(decode_colour(data), marks))
        return Findings(scale, cracks, overlay, quality)

    def _unused_name(self, file: Location) -> str:
        """Every flight has its own DJI_0001.JPG."""
        stem = file.name.rpartition(".")[0] or file.name
        name, count = f"{stem}.cracks.jpg", 1
        while name.lower() in self._names:
            count += 1
            name = f"{stem}-{count}.cracks.jpg"
        self._names.add(name.lower())
        return name


def _mark(number: int, crack: Crack, rating: Rating) -> Mark:
    in_mm = rating.max_width_mm is not None
    width = f"{rating.max_width_mm:.2f} mm" if in_mm else f"{crack.max_width_px:.1f} px"
    return Mark(crack, rating.state, f"{number}: {width}")
