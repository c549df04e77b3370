"""An index.csv of labelled photos: `image,mask,cracked,group,split`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from crackfleet.archive.photos import decode_grey
from crackfleet.archive.spreadsheets import read_rows
from crackfleet.errors import BadFileError
from crackfleet.storage import Location, Where, locate
from crackfleet.training.shapes import Outlines

_DENIAL = re.compile(r"\b(no|non|not|un|without) ?(a ?)?crack|crack ?(free|less)")
_CRACKED = {"": None, "1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_SPLITS = {
    "": "train",
    "train": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
}


@dataclass(frozen=True)
class Labelled:
    image: Location
    mask: Location | Outlines | None
    cracked: bool | None
    group: str
    split: str

    def load(self) -> tuple[np.ndarray, np.ndarray | None]:
        """The upright grey photo, and its mask of 0 and 255 if it has one."""
        grey = _pixels(self.image)
        if self.mask is None:
            return grey, None
        if isinstance(self.mask, Outlines):
            try:
                return grey, self.mask.mask(grey.shape)
            except BadFileError as error:
                raise BadFileError(f"{self.image}: {error}") from None
        mask = _pixels(self.mask)
        if mask.shape != grey.shape:
            raise BadFileError(
                f"{self.mask}: the mask is {mask.shape[::-1]} px but the upright photo is "
                f"{grey.shape[::-1]} px"
            )
        # Half the brightest value serves masks of 0 and 1 as well as those saved as JPEG.
        return grey, (mask > mask.max() // 2).astype(np.uint8) * 255


def read_index(where: Where) -> list[Labelled]:
    index = locate(where)
    try:
        rows = [_row(index.parent, *row) for row in read_rows(index.read(), ["image"])]
        require_whole_groups((row.group, row.split) for row in rows)
    except BadFileError as error:
        raise BadFileError(f"{index}: {error}") from None
    return rows


def require_whole_groups(pairs: Iterable[tuple[str, str]]) -> None:
    splits: dict[str, str] = {}
    for group, split in pairs:
        if splits.setdefault(group, split) != split:
            raise BadFileError(f"group {group} lies in two splits; keep it in one")


def parse_split(text: str) -> str:
    if text.lower() not in _SPLITS:
        raise BadFileError(f"split is {text!r}; write train, val or test")
    return _SPLITS[text.lower()]


def denies_cracks(class_name: str) -> bool:
    """Tells whether a name says that there is no crack, as "deck no crack" and "Uncracked" do."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", class_name).lower())
    return bool(_DENIAL.search(" ".join(words)))


def split_of(path: str) -> str:
    """By the name of a folder in the path."""
    names = (name.rstrip("0123456789") for name in path.lower().split("/")[:-1])
    return next((_SPLITS[name] for name in names if name and name in _SPLITS), "train")


def resolve(folder: Location, path: str) -> Location:
    path = path.replace("\\", "/").removeprefix("./")
    return locate(path) if path.startswith("/") or "://" in path else folder / path


def _row(folder: Location, line: int, cells: dict[str, str]) -> Labelled:
    cracked = cells.get("cracked", "").lower().removesuffix(".0")
    try:
        if not cells["image"]:
            raise BadFileError("it names no image")
        if cracked not in _CRACKED:
            raise BadFileError(f"cracked is {cracked!r}; write 1, 0 or nothing")
        split = parse_split(cells.get("split", ""))
    except BadFileError as error:
        raise BadFileError(f"line {line}: {error}") from None
    image = resolve(folder, cells["image"])
    mask = resolve(folder, cells["mask"]) if cells.get("mask") else None
    return Labelled(image, mask, _CRACKED[cracked], cells.get("group") or image.url, split)


def _pixels(file: Location) -> np.ndarray:
    try:
        return decode_grey(file.read())
    except BadFileError as error:
        raise BadFileError(f"{file}: {error}") from None
