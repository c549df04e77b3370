"""What is known of a photo or clip once it is read. No sidecar or limit can make it stale."""

import datetime
from dataclasses import dataclass
from enum import StrEnum


class Kind(StrEnum):
    PHOTO = "photo"
    CLIP = "clip"


class Status(StrEnum):
    SCORED = "scored"
    REJECTED = "rejected"  # the file is bad; not tried again until it changes
    FAILED = "failed"  # our fault or the network's; tried again next run
    SKIPPED = "skipped"  # sound, but not for scoring


@dataclass(frozen=True)
class Sizes:
    """A crack in a clip, measured on the surface that the depth shows around it."""

    length_mm: float
    width_mm: float
    max_width_mm: float
    mm_per_px: float  # across the crack


@dataclass(frozen=True)
class Crack:
    centreline: bytes  # WKB MultiLineString; (0, 0) is the centre of the top left pixel
    widths_px: bytes  # little-endian float32, one for each vertex; NaN where a gap was bridged
    length_px: float
    width_px: float  # the median along the crack
    max_width_px: float  # the widest sustained stretch
    width_error_px: float
    confidence: float
    frame: int | None = None  # of a clip: the one that shows it
    sizes: Sizes | None = None

    @property
    def ranking_width(self) -> float:
        """For comparing cracks of one clip that all have depth, or all lack it."""
        return self.sizes.max_width_mm if self.sizes else self.max_width_px


@dataclass(frozen=True)
class CameraTags:
    """The tags as the camera wrote them. `archive.scale` decides which to believe."""

    taken_at: datetime.datetime | None = None
    camera: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    laser_distance_m: float | None = None
    subject_distance_m: float | None = None
    focal_mm: float | None = None
    focal_35mm: float | None = None
    sensor_px_per_mm: float | None = None
    digital_zoom: float | None = None
    tagged_width_px: float | None = None
    tagged_height_px: float | None = None
    thermal: bool = False


@dataclass(frozen=True)
class Opinion:
    """What the fusion model made of a clip, and the width limits that its states stand for."""

    probabilities: tuple[float, ...]  # of none, micro, medium and macro
    to_scale: bool  # whether its windows were cut to scale
    medium_from_mm: float
    macro_above_mm: float


@dataclass(frozen=True)
class ClipFacts:
    frames: int
    depth_mm_per_px: float | None
    opinion: Opinion | None
    fault: str | None  # what was wrong with it, but not enough to reject it


@dataclass(frozen=True)
class Result:
    """What one model found in one content."""

    content_hash: str
    model_version: str
    width_px: int
    height_px: int
    tags: CameraTags
    cracks: tuple[Crack, ...]
    clip: ClipFacts | None = None
    given_mm_per_px: float | None = None  # the owner's scale, where the fusion model needed it

    @property
    def megapixels(self) -> float:
        return self.width_px * self.height_px * (self.clip.frames if self.clip else 1) / 1e6
