"""What `detect` returns, as text, as a data frame and as a picture."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from crackfleet.assessment.rating import Rating
from crackfleet.records import Crack, Quality, Scale
from crackfleet.reporting.overlay import VIEW_PX, draw_overlay
from crackfleet.states import State, worst
from crackfleet.storage import Location
from crackfleet.words import count

_IN_PIXELS = ("length_px", "width_px", "max_width_px", "confidence", "texture_probability")


@dataclass(repr=False)
class Findings:
    """The cracks in one photo. A notebook shows it as the photo with the cracks drawn on it."""

    path: str | None  # None for an array
    scale: Scale | None
    cracks: list[tuple[Crack, Rating]]  # widest first
    quality: Quality
    read_pixels: Callable[[], np.ndarray]
    overlay: Location | None = None

    @property
    def state(self) -> State:
        return worst(rating.state for _, rating in self.cracks)

    def records(self) -> list[dict[str, Any]]:
        return [{n: getattr(c, n) for n in _IN_PIXELS} | r._asdict() for c, r in self.cracks]

    def to_pandas(self) -> Any:
        return FindingsList([self]).to_pandas()

    def __repr__(self) -> str:
        return f"<Findings: {self.state}, {count(len(self.cracks), 'crack')}>"

    def _repr_jpeg_(self) -> bytes:
        return draw_overlay(self.read_pixels(), self.cracks, VIEW_PX)


class FindingsList(list[Findings]):
    """The findings of several photos. A notebook shows the one with the widest crack."""

    errors: tuple[str, ...] = ()  # why each of the other photos could not be scored

    def to_pandas(self) -> Any:
        import pandas

        rows = [{"path": own.path, **crack} for own in self for crack in own.records()]
        return pandas.DataFrame(rows, columns=["path", *_IN_PIXELS, *Rating._fields])

    def __repr__(self) -> str:
        cracks = count(sum(len(own.cracks) for own in self), "crack")
        return f"<FindingsList: {count(len(self), 'photo')}, {cracks}, {len(self.errors)} errors>"

    def _repr_jpeg_(self) -> bytes | None:
        widths = [own.cracks[0][0].max_width_px if own.cracks else 0 for own in self]
        return self[widths.index(max(widths))]._repr_jpeg_() if self else None
