"""The archive's listing, sorted into bridges and what each holds. No file is opened."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from crackfleet.archive.clip_files import CAMERA, clip_folders, clip_stamp
from crackfleet.archive.layout import (
    NO_BRIDGE,
    PHOTOS,
    VIDEOS,
    bridge_of,
    date_of,
    is_litter,
    suffix_of,
)
from crackfleet.errors import BadFileError, MissingError
from crackfleet.records import Kind, Status
from crackfleet.storage import Entry, Location

MAX_PHOTO_BYTES = 2 * 1024**3
MAX_CLIP_BYTES = 256 * 1024**3
OTHER_PHOTOS = {"heic", "heif", "avif", "dng", "cr2", "cr3", "nef", "arw", "raf", "orf", "rw2"}
OTHER_VIDEOS = {"avi", "mkv", "wmv", "mts", "webm"}
_LISTED = PHOTOS | OTHER_PHOTOS | VIDEOS | OTHER_VIDEOS
SIDECARS = {"inspection.yaml", "inspection.yml"}
INVENTORY = "bridges.csv"
COLD = "it is in cold storage; restore it to have it scored"


class Verdict(NamedTuple):
    status: Status
    reason: str


class Source(NamedTuple):
    """A photo or a clip. With a verdict, the listing alone shows that it cannot be scored now."""

    path: str
    kind: Kind
    size: int
    stamp: str
    verdict: Verdict | None
    files: tuple[Entry, ...] = ()  # of a clip
    modified_s: float = 0.0
    given_mm_per_px: float | None = None  # of a clip without depth, once the sidecars are read


@dataclass
class Listing:
    bridges: dict[str, list[Entry]] = field(default_factory=dict)
    inventory: Entry | None = None
    top_sidecars: list[Entry] = field(default_factory=list)  # they hold for every bridge


def list_archive(archive: Location, only: Sequence[str] = ()) -> Listing:
    listing = Listing()
    for entry in _entries(archive, only):
        name = entry.path.lower()
        if name == INVENTORY:
            listing.inventory = entry
        elif name in SIDECARS:
            listing.top_sidecars.append(entry)
        elif entry.problem or suffix_of(name) in _LISTED or is_sidecar(entry) or is_camera(entry):
            listing.bridges.setdefault(bridge_of(entry.path), []).append(entry)
    if only:
        listing.bridges.pop(NO_BRIDGE, None)
    return listing


def is_sidecar(entry: Entry) -> bool:
    return entry.path.rpartition("/")[2].lower() in SIDECARS


def is_camera(entry: Entry) -> bool:
    return entry.path.rpartition("/")[2].lower() == CAMERA


def sources(entries: Sequence[Entry], known_clips: Collection[str] = ()) -> list[Source]:
    """The photos and clips among one bridge's entries, by path."""
    found = []
    for folder, files in clip_folders(entries, known_clips).items():
        problems = [f"{entry.path}: {entry.problem}" for entry in files if entry.problem]
        size, cold = sum(entry.size for entry in files), any(entry.cold for entry in files)
        problem, modified_s = next(iter(problems), None), max(entry.modified_s for entry in files)
        whole = Entry(folder, size, clip_stamp(files), cold, problem, modified_s)
        found.append(_source(whole, tuple(files)))
    taken = {entry.path for source in found for entry in source.files}
    for entry in entries:
        if not (entry.path in taken or is_sidecar(entry) or is_camera(entry)):
            is_video = suffix_of(entry.path) in VIDEOS | OTHER_VIDEOS
            found.append(_source(entry, (entry,) if is_video else ()))
    return sorted(found)


def _entries(archive: Location, only: Sequence[str]) -> Iterator[Entry]:
    yield from archive.walk(is_litter, deep=not only)
    for bridge_id in dict.fromkeys(only):
        with suppress(MissingError):  # its rows may have outlived its folder
            for entry in (archive / bridge_id).walk(is_litter):
                yield entry._replace(path=f"{bridge_id}/{entry.path}")


def _source(entry: Entry, files: tuple[Entry, ...]) -> Source:
    kind = Kind.CLIP if files else Kind.PHOTO
    verdict = _verdict(entry, files)
    return Source(entry.path, kind, entry.size, entry.stamp, verdict, files, entry.modified_s)


def _verdict(entry: Entry, files: tuple[Entry, ...]) -> Verdict | None:
    if entry.problem:
        return Verdict(Status.FAILED, entry.problem)
    try:
        date_of(entry.path, is_folder=bool(files) and entry not in files)
    except BadFileError as error:
        return Verdict(Status.REJECTED, str(error))
    if entry in files and suffix_of(entry.path) in OTHER_VIDEOS:
        return Verdict(Status.SKIPPED, "only MP4 and MOV videos are read; convert it")
    if not files and suffix_of(entry.path) in OTHER_PHOTOS:
        return Verdict(Status.SKIPPED, "RAW, HEIC and AVIF files are not read; add a JPEG of it")
    limit_bytes = MAX_CLIP_BYTES if files else MAX_PHOTO_BYTES
    if entry.size > limit_bytes:
        return Verdict(Status.REJECTED, f"it is past the limit of {limit_bytes >> 30} GiB")
    return Verdict(Status.SKIPPED, COLD) if entry.cold else None
