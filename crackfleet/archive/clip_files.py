"""Which files make up a clip, judged by their names alone."""

import hashlib
import json
from collections.abc import Collection, Iterable
from enum import StrEnum

from crackfleet.archive.names import PHOTOS, VIDEOS, suffix_of
from crackfleet.storage import Entry

CAMERA = "camera.json"
MAX_FRAMES = 500_000
COLOUR_FOLDERS = ("rgb", "color", "colour")


class Role(StrEnum):
    COLOUR = "c"
    VIDEO = "v"
    DEPTH = "d"
    CAMERA = "k"


def role_of(path: str) -> tuple[str, Role] | None:
    """The folder whose clip this file would belong to, and its part in that clip."""
    folder, _, name = path.rpartition("/")
    above, _, parent = folder.rpartition("/")
    name, parent, suffix = name.lower(), parent.lower(), suffix_of(path)
    if parent == "depth" and suffix in PHOTOS | VIDEOS:
        return above, Role.DEPTH
    if parent in COLOUR_FOLDERS and suffix in PHOTOS:
        return above, Role.COLOUR
    if suffix in VIDEOS:
        return folder, Role.DEPTH if name == f"depth.{suffix}" else Role.VIDEO
    return (folder, Role.CAMERA) if name == CAMERA else None


def by_role(entries: Iterable[Entry]) -> dict[str, dict[Role, list[Entry]]]:
    folders: dict[str, dict[Role, list[Entry]]] = {}
    for entry in entries:
        if found := role_of(entry.path):
            folders.setdefault(found[0], {}).setdefault(found[1], []).append(entry)
    return folders


def clip_folders(entries: Iterable[Entry], known: Collection[str] = ()) -> dict[str, list[Entry]]:
    """Each folder that is a clip, and its files. A `known` one stays so as its files are deleted.

    Folders named rgb or depth also hold ordinary photos, so a clip needs a second part.
    """
    clips = {}
    for folder, parts in by_role(entries).items():
        framed = Role.COLOUR in parts and Role.CAMERA in parts
        lone_depth = any(suffix_of(entry.path) == "png" for entry in parts.get(Role.DEPTH, ()))
        if framed or lone_depth or folder in known or (Role.DEPTH in parts and len(parts) > 1):
            clips[folder] = members(parts)
    return clips


def members(parts: dict[Role, list[Entry]]) -> list[Entry]:
    """Beside colour frames a video is a clip of its own, as is any beside one named rgb."""
    videos = parts.get(Role.VIDEO, [])
    named = [v for v in videos if v.path.rpartition("/")[2].lower()[:-4] in COLOUR_FOLDERS]
    parts = parts | {Role.VIDEO: [] if Role.COLOUR in parts else named or videos}
    return sorted(entry for some in parts.values() for entry in some)


def clip_stamp(files: list[Entry]) -> str:
    """Its roles, then a digest that changes with any of its files."""
    roles = sorted({role for parts in by_role(files).values() for role in parts})
    digest = hashlib.sha256(json.dumps([entry[:3] for entry in files]).encode()).hexdigest()
    return f"{''.join(roles)}:{digest[:32]}"


def has_depth(files: Iterable[Entry]) -> bool:
    return any(Role.DEPTH in parts for parts in by_role(files).values())


def lost_a_part(earlier_stamp: str, stamp: str) -> bool:
    """Whether a clip's colour, depth or camera.json has been deleted since."""
    earlier, now = (
        set(text.rpartition(":")[0].replace(Role.VIDEO, Role.COLOUR))
        for text in (earlier_stamp, stamp)
    )
    return now < earlier
