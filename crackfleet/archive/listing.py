"""The archive's listing, sorted into bridges and what each holds. No file is opened."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import NamedTuple

from crackfleet.archive.layout import NO_BRIDGE, bridge_of, date_of, is_litter
from crackfleet.errors import BadFileError, MissingError
from crackfleet.records import Kind, Status
from crackfleet.storage import Entry, Location

MAX_PHOTO_BYTES = 2 * 1024**3
PHOTOS = {"jpg", "jpeg", "jpe", "jfif", "mpo", "png", "tif", "tiff", "bmp", "webp"}
OTHER_PHOTOS = {"heic", "heif", "avif", "dng", "cr2", "cr3", "nef", "arw", "raf", "orf", "rw2"}
VIDEOS = {"mp4", "mov", "m4v", "avi", "mkv"}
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
        elif entry.problem or _suffix(name) in PHOTOS | OTHER_PHOTOS | VIDEOS or is_sidecar(entry):
            listing.bridges.setdefault(bridge_of(entry.path), []).append(entry)
    if only:
        listing.bridges.pop(NO_BRIDGE, None)
    return listing


def is_sidecar(entry: Entry) -> bool:
    return entry.path.rpartition("/")[2].lower() in SIDECARS


def sources(entries: Iterable[Entry]) -> list[Source]:
    """The photos and clips among one bridge's entries, by path."""
    files = [entry for entry in entries if not is_sidecar(entry)]
    parents = {PurePosixPath(entry.path).parent for entry in files}
    clips = {str(parent.parent) for parent in parents if parent.name.lower() == "depth"}
    found: dict[str, Source] = {}
    for entry in files:
        parent = PurePosixPath(entry.path).parent
        if parent.name.lower() in ("rgb", "depth") and str(parent.parent) in clips:
            entry, kind = Entry(str(parent.parent), 0, ""), Kind.CLIP
        else:
            kind = Kind.CLIP if _suffix(entry.path) in VIDEOS else Kind.PHOTO
        found[entry.path] = Source(entry.path, kind, entry.size, entry.stamp, _verdict(entry, kind))
    return sorted(found.values())


def _entries(archive: Location, only: Sequence[str]) -> Iterator[Entry]:
    yield from archive.walk(is_litter, deep=not only)
    for bridge_id in dict.fromkeys(only):
        with suppress(MissingError):  # its rows may have outlived its folder
            for entry in (archive / bridge_id).walk(is_litter):
                yield entry._replace(path=f"{bridge_id}/{entry.path}")


def _suffix(path: str) -> str:
    return path.rpartition(".")[2].lower()


def _verdict(entry: Entry, kind: Kind) -> Verdict | None:
    if entry.problem:
        return Verdict(Status.FAILED, entry.problem)
    try:
        date_of(entry.path)
    except BadFileError as error:
        return Verdict(Status.REJECTED, str(error))
    if kind is Kind.CLIP:
        return Verdict(Status.SKIPPED, "clips and videos are not scored by this release")
    if _suffix(entry.path) in OTHER_PHOTOS:
        return Verdict(Status.SKIPPED, "RAW, HEIC and AVIF files are not read; add a JPEG of it")
    if entry.size > MAX_PHOTO_BYTES:
        return Verdict(Status.REJECTED, f"it is past the limit of {MAX_PHOTO_BYTES >> 30} GiB")
    return Verdict(Status.SKIPPED, COLD) if entry.cold else None
