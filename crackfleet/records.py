"""What is known of a photo or clip once it is read. No sidecar or limit can make it stale."""

import datetime
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, Self

import numpy as np
from pydantic import AwareDatetime

CLEAR = 0.9  # a crack with less clarity is faint, and is often found in pieces
SHARP_FINEST_PX = 1.0  # thinner cracks are often found, but cannot be counted on


class Kind(StrEnum):
    PHOTO = "photo"
    CLIP = "clip"


class Status(StrEnum):
    SCORED = "scored"
    REJECTED = "rejected"  # the file is bad; not tried again until it changes
    FAILED = "failed"  # our fault or the network's; tried again next run
    SKIPPED = "skipped"  # sound, but not for scoring


class Flaw(StrEnum):
    NONE = "good"
    BLURRED = "blurred"
    DARK = "dark"
    BURNT_OUT = "burnt_out"


@dataclass(frozen=True)
class Quality:
    flaw: Flaw = Flaw.NONE
    finest_px: float = SHARP_FINEST_PX  # the finest crack that the photo could have shown


class Scale(NamedTuple):
    mm_per_px: float
    source: str
    error: float  # as a share


@dataclass(frozen=True)
class Sizes:
    """A crack that has a scale of its own: from the depth around it, or from another photo."""

    length_mm: float
    width_mm: float
    max_width_mm: float
    mm_per_px: float  # across the crack
    error: float  # of the scale, as a share


@dataclass(frozen=True)
class Crack:
    centreline: bytes  # WKB MultiLineString; (0, 0) is the centre of the top left pixel
    widths_px: bytes  # little-endian float32, one for each vertex; NaN where a gap was bridged
    length_px: float
    width_px: float  # the median along the crack
    max_width_px: float  # the widest sustained stretch
    widest_px: tuple[float, ...]  # the x and y of that stretch
    width_error_px: float
    confidence: float  # that it is a crack
    clarity: float  # the network's mean probability along it
    frame: int | None = None  # of a clip: the one that shows it
    sizes: Sizes | None = None
    texture_probability: float | None = None
    restored: bool = False  # from a correction, since the model in use does not find it

    @property
    def is_clear(self) -> bool:
        return self.clarity >= CLEAR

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
class FusionPrediction:
    """What the fusion model made of a clip, and the width limits that its states stand for."""

    probabilities: tuple[float, ...]  # of none, micro, medium and macro
    to_scale: bool  # whether its windows were cut to scale
    medium_from_mm: float
    macro_above_mm: float


@dataclass(frozen=True)
class ClipFacts:
    frames: int
    depth_mm_per_px: float | None
    opinion: FusionPrediction | None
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
    kept_in: str = ""  # names the store's files with its looks and crops
    quality: Quality = Quality()
    # WKB of the lines that were found but not taken for cracks. One that is taken for a crack in
    # another year has not grown, appeared or gone.
    doubts: bytes = b""

    def photo_key(self, frame: int | None) -> PhotoKey:
        return PhotoKey(self.content_hash, self.model_version, frame)

    @property
    def megapixels(self) -> float:
        return self.width_px * self.height_px * (self.clip.frames if self.clip else 1) / 1e6


@dataclass(frozen=True)
class SurfaceDescriptor:
    """Enough of a photo to recognise its surface in another. See `history.looks`."""

    width_px: int
    height_px: int
    corners: bytes
    descriptors: bytes
    texture: bytes  # a small JPEG
    detail: float

    @property
    def shape(self) -> tuple[int, int]:
        return self.height_px, self.width_px


@dataclass(frozen=True)
class PackedCrop:
    """The pixels along a photo's cracks. See `history.crops`."""

    tiles: bytes  # little-endian uint16 row and column of each
    jpeg: bytes


class PhotoExtract(NamedTuple):
    """What is kept of a photo, or of a frame that shows a crack, so that it is never read again."""

    frame: int | None
    surface: SurfaceDescriptor
    crop: PackedCrop | None


type Examination = tuple[Result, list[PhotoExtract]]


@dataclass(frozen=True)
class CrackLink:
    first: int  # the index of the crack in each photo
    second: int
    homography: bytes  # nine little-endian float64, between the photos, made exact at the crack
    shared: int  # points


@dataclass(frozen=True)
class PhotoMatch:
    """The outcome of registering two photos, named by their keys, and of linking their cracks."""

    first: str
    second: str
    homography: bytes | None
    links: tuple[CrackLink, ...]


class Verdict(StrEnum):
    NOT_A_CRACK = "not_a_crack"
    CONFIRMED = "confirmed"
    GAUGE = "gauge"
    UNDO = "undo"  # takes back the earlier ones on its crack


@dataclass(frozen=True)
class Correction:
    """An engineer's word on a crack. It holds by the content and the centreline; the rest is for
    the record."""

    content_hash: str
    crack: Crack
    verdict: Verdict
    gauge_mm: float | None
    by: str
    at: AwareDatetime
    note: str
    path: str
    crack_id: str
    model_version: str
    model_width_mm: float | None


@dataclass(frozen=True)
class Viewpoint:
    """A photo of a track's widest spot. Without `crack_id`, the crack was not found in it."""

    track_id: str
    crack_id: str | None
    path: str
    key: str
    kept_in: str
    homography: bytes  # from the pixels of the track's latest best photo


class TrackAnchor(NamedTuple):
    """A point of a photo that lies on a track."""

    track_id: str
    born: int  # an id with a lower number was given earlier
    place: str
    x: float
    y: float


class RateSums(NamedTuple):
    """Sums over the log rates of growing cracks."""

    cracks: int
    total: float
    squares: float


class RatePrior(NamedTuple):
    log_rate: float
    spread: float


@dataclass(frozen=True)
class PhotoKey:
    """Names a photo, or a frame of a clip, as one model read it. The store holds it as text."""

    content_hash: str
    model_version: str
    frame: int | None = None

    def __str__(self) -> str:
        return (
            f"{self.content_hash}/{self.model_version}/{'' if self.frame is None else self.frame}"
        )

    @classmethod
    def parse(cls, text: str) -> Self:
        content_hash, model_version, frame = text.split("/")
        return cls(content_hash, model_version, int(frame) if frame else None)


DEPTH_ERROR = 0.04  # an allowance for a scale from depth, as a share


class DepthCamera(NamedTuple):
    """The pinhole model of the colour frames, in their pixels, and the unit of the depth."""

    fx: float
    fy: float
    cx: float
    cy: float
    depth_units_per_m: float


class Frame(NamedTuple):
    number: int  # from 0
    rgb: np.ndarray  # (height, width, 3) uint8
    depth: np.ndarray | None = None  # uint16, aligned to `rgb` but of any size; 0 is no reading
    camera: DepthCamera | None = None

    def depth_mm(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The depth at these pixels of the colour frame; NaN in holes and outside the frame."""
        if self.depth is None or self.camera is None:
            return np.full(x.shape, np.nan)
        (height, width), (rows, columns) = self.rgb.shape[:2], self.depth.shape
        row, column = (y + 0.5) * (rows / height), (x + 0.5) * (columns / width)
        inside = (row >= 0) & (row < rows) & (column >= 0) & (column < columns)
        units = self.depth[
            np.where(inside, row, 0).astype(int), np.where(inside, column, 0).astype(int)
        ]
        return np.where(
            inside & (units > 0), units * (1000 / self.camera.depth_units_per_m), np.nan
        )
