"""What a path in the archive means: `BRIDGE/DATE.../any/depth/photo.jpg`."""

import datetime
from collections.abc import Iterable

from crackfleet.archive.dates import folder_date
from crackfleet.errors import BadFileError

NO_BRIDGE = ""  # files at the top of the archive
PHOTOS = {"jpg", "jpeg", "jpe", "jfif", "mpo", "png", "tif", "tiff", "bmp", "webp"}
VIDEOS = {"mp4", "mov", "m4v"}
_LITTER = {"thumbs.db", "desktop.ini", "__macosx", "@eadir", "#recycle", "$recycle.bin"}
_LITTER |= {"system volume information", "lost+found"}


def is_litter(name: str) -> bool:
    """Left by an operating system, a NAS or an upload under way."""
    return name.startswith((".", "~$")) or name.lower() in _LITTER


def suffix_of(path: str) -> str:
    return path.rpartition(".")[2].lower()


def bridge_of(path: str) -> str:
    bridge_id, separator, _ = path.partition("/")
    return bridge_id if separator else NO_BRIDGE


def date_of(path: str, is_folder: bool = False) -> datetime.date:
    """An inspection's own folder may be a clip."""
    names = path.split("/", 2)
    if len(names) < (2 if is_folder else 3):
        raise BadFileError("it lies outside any inspection; move it into BRIDGE/DATE/")
    return folder_date(names[1])


def folder_day(path: str) -> datetime.date | None:
    """The date of the inspection folder that is, or holds, this path."""
    try:
        return date_of(path, is_folder=True)
    except BadFileError:
        return None


def folders_above(path: str) -> list[str]:
    """From the top of the archive, which is "", down to the path itself: a clip is a folder."""
    names = path.split("/")
    return ["/".join(names[:depth]) for depth in range(len(names) + 1)]


def inspection_dates(
    dates: Iterable[datetime.date], days: int
) -> dict[datetime.date, datetime.date]:
    """For each of a bridge's folder dates, the first day of the inspection that it belongs to."""
    firsts: dict[datetime.date, datetime.date] = {}
    first = None
    for date in sorted(set(dates)):
        if first is None or (date - first).days > days:
            first = date
        firsts[date] = first
    return firsts
