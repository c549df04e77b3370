"""These classes hold what `detect` returns, and show it as text, a data frame or a picture."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from crackfleet.assessment.rating import Rating
from crackfleet.records import Crack, LineKind, Quality, RejectedLine, Scale
from crackfleet.reporting.overlay import VIEW_PX, draw_overlay
from crackfleet.states import State, worst
from crackfleet.storage import Location
from crackfleet.words import count

_IN_PIXELS = ("length_px", "width_px", "max_width_px", "confidence", "texture_probability")


@dataclass(repr=False)
class Findings:
    """Findings are the cracks in one photo. A notebook shows them drawn on the photo."""

    path: str | None  # None for an array
    scale: Scale | None
    cracks: list[tuple[Crack, Rating]]  # widest first
    rejected: list[RejectedLine]  # the lines that are no cracks, and what they are
    quality: Quality
    read_pixels: Callable[[], np.ndarray]
    overlay: Location | None = None

    @property
    def state(self) -> State:
        """Returns the state of the worst crack. Broken concrete makes it at least `unrated`."""
        broken = [State.UNRATED for line in self.rejected if line.kind is LineKind.BROKEN_CONCRETE]
        return worst([*broken, *(rating.state for _, rating in self.cracks)])

    def rejected_counts(self) -> dict[str, int]:
        return dict(Counter(line.kind.value for line in self.rejected))

    def records(self) -> list[dict[str, Any]]:
        """Returns a dictionary of measurements and ratings for each crack."""
        return [{n: getattr(c, n) for n in _IN_PIXELS} | r._asdict() for c, r in self.cracks]

    def to_pandas(self) -> Any:
        return FindingsList([self]).to_pandas()

    def __repr__(self) -> str:
        return f"<Findings: {self.state}, {count(len(self.cracks), 'crack')}>"

    def _repr_jpeg_(self) -> bytes:
        return draw_overlay(self.read_pixels(), self.cracks, self.rejected, VIEW_PX)


class FindingsList(list[Findings]):
    """This list holds several photos' findings. A notebook shows the one with the widest crack."""

    errors: tuple[str, ...] = ()  # why each of the other photos could not be scored

    def to_pandas(self) -> Any:
        import pandas

        rows = [{"path": photo.path, **crack} for photo in self for crack in photo.records()]
        return pandas.DataFrame(rows, columns=["path", *_IN_PIXELS, *Rating._fields])

    def __repr__(self) -> str:
        cracks = count(sum(len(photo.cracks) for photo in self), "crack")
        return f"<FindingsList: {count(len(self), 'photo')}, {cracks}, {len(self.errors)} errors>"

    def _repr_jpeg_(self) -> bytes | None:
        widths = [photo.cracks[0][0].max_width_px if photo.cracks else 0 for photo in self]
        return self[widths.index(max(widths))]._repr_jpeg_() if self else None
