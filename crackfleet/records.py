"""What is known of a photo once it has been read. It is in pixels, so it never goes stale."""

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
class Crack:
    centreline: bytes  # WKB MultiLineString; (0, 0) is the centre of the top left pixel
    widths_px: bytes  # little-endian float32, one for each vertex; NaN where a gap was bridged
    length_px: float
    width_px: float  # the median along the crack
    max_width_px: float  # the widest sustained stretch
    width_error_px: float
    confidence: float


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
class Result:
    """What one model found in one content."""

    content_hash: str
    model_version: str
    width_px: int
    height_px: int
    tags: CameraTags
    cracks: tuple[Crack, ...]
