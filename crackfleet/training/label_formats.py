"""Reads labels as labelling tools save them: COCO, LabelMe, YOLO polygons, or PNG masks."""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import yaml

from crackfleet.archive.names import PHOTOS, is_litter, suffix_of
from crackfleet.errors import BadFileError, MissingError, UsageError
from crackfleet.storage import Location, Where, locate
from crackfleet.training.labels import (
    Labelled,
    denies_cracks,
    parse_split,
    read_index,
    resolve,
    split_of,
)
from crackfleet.training.shapes import Outlines, Shape

HELD_OUT = 0.2  # of the groups, where the labels name no split
_MASK_FOLDERS = {"mask", "masks", "label", "labels", "annotations", "gt"}


def read_labels(where: Where) -> list[Labelled]:
    """Reads an index.csv, a COCO file, or a folder in any of the formats."""
    place = locate(where)
    if suffix_of(place.name) == "csv":
        return read_index(place)
    if suffix_of(place.name) == "json":
        return _with_held_out(list(_coco(place, _json(place))))
    paths = [entry.path for entry in place.walk(is_litter)]
    if "index.csv" in paths:
        return read_index(place / "index.csv")
    rows = [*_from_json(place, paths)] or [*_from_masks(place, paths)] or [*_yolo(place, paths)]
    if not rows:
        raise UsageError(f"{place}: found no index.csv, PNG masks, or COCO, LabelMe or YOLO labels")
    return _with_held_out(rows)


def is_held_out(group: str) -> bool:
    """Tells whether a group is held out. A hash decides, so it stays put as more are labelled."""
    return hashlib.sha256(group.encode()).digest()[0] < 256 * HELD_OUT


def _with_held_out(rows: list[Labelled]) -> list[Labelled]:
    if any(row.split != "train" for row in rows):
        return rows
    return [replace(row, split="val") if is_held_out(row.group) else row for row in rows]


def _json(file: Location) -> Any:
    try:
        return json.loads(file.read())
    except ValueError as error:
        raise BadFileError(f"{file}: it is not JSON ({error})") from None


def _lines(file: Location) -> list[str]:
    return file.read().decode("utf-8-sig", "replace").splitlines()


def _crack_classes(file: Location, names: dict[Any, str]) -> set[Any]:
    """Returns the keys of the classes named for cracks. A lone class need not be named so."""
    possible = {key for key, name in names.items() if not denies_cracks(name)}
    chosen = {key for key in possible if "crack" in names[key].lower()}
    if not chosen and len(names) > 1:
        raise BadFileError(f"{file}: none of the classes {sorted(names.values())} is named crack")
    return chosen or possible


def _row(image: Location, split: str, outlines: Outlines) -> Labelled:
    return Labelled(image, outlines, bool(outlines.shapes), image.name, split)


def _from_json(root: Location, paths: list[str]) -> Iterator[Labelled]:
    files = {path: _json(root / path) for path in paths if suffix_of(path) == "json"}
    drawn = {p: own for p, own in files.items() if isinstance(own, dict) and "shapes" in own}
    labels = {label for path, own in drawn.items() for label in _labels(root / path, own)}
    cracks = _crack_classes(root, dict(zip(labels, labels, strict=True)))
    for path, content in files.items():
        if path in drawn:
            yield _labelme(root / path, content, cracks, split_of(path))
        elif isinstance(content, dict) and "annotations" in content:
            yield from _coco(root / path, content, split_of(re.sub(r"[_.-]", "/", path)))


def _labels(file: Location, content: Any) -> set[str]:
    try:
        return {str(shape["label"]) for shape in content["shapes"]}
    except KeyError, TypeError:
        raise BadFileError(f"{file}: its shapes are not as LabelMe writes them") from None


def _labelme(file: Location, content: Any, cracks: set[str], split: str) -> Labelled:
    kinds = {"polygon": True, "linestrip": False, "line": False}  # whether each is filled
    try:
        own = [shape for shape in content["shapes"] if str(shape["label"]) in cracks]
        if odd := {shape.get("shape_type") or "polygon" for shape in own} - kinds.keys():
            advice = "draw a polygon or line"
            raise BadFileError(f"{file}: a {min(odd)} cannot outline a crack; {advice}")
        shapes = [Shape.of(s["points"], kinds[s.get("shape_type") or "polygon"]) for s in own]
        size = int(content["imageWidth"]), int(content["imageHeight"])
        image = resolve(file.parent, content["imagePath"])
        return _row(image, split, Outlines(tuple(shapes), size))
    except (KeyError, TypeError, ValueError) as error:
        raise BadFileError(f"{file}: it is not as LabelMe saves it ({error!r})") from None


def _coco(file: Location, content: Any, split: str = "train") -> Iterator[Labelled]:
    try:
        cracks = _crack_classes(file, {c["id"]: c["name"] for c in content["categories"]})
        shapes: dict[Any, list[Shape]] = {image["id"]: [] for image in content["images"]}
        for mark in (mark for mark in content["annotations"] if mark["category_id"] in cracks):
            if not (outline := mark.get("segmentation")):
                raise BadFileError(f"{file}: a box cannot outline a crack; export the polygons")
            if isinstance(outline, dict):
                shapes[mark["image_id"]].append(Shape.from_runs(**outline))
            else:
                shapes[mark["image_id"]] += map(Shape.of, outline)
        folder = _coco_images(file, content["images"][0]["file_name"]) if shapes else file
        for image in content["images"]:
            size = int(image["width"]), int(image["height"])
            outlines = Outlines(tuple(shapes[image["id"]]), size)
            own_split = parse_split(image["split"]) if "split" in image else split
            yield _row(resolve(folder, image["file_name"]), own_split, outlines)
    except (KeyError, TypeError, ValueError) as error:
        raise BadFileError(f"{file}: it is not a COCO file ({error!r})") from None


def _coco_images(file: Location, name: str) -> Location:
    """Finds the images beside the file, or where CVAT, Label Studio and COCO itself put them."""
    above, subset = file.parent.parent, file.name[:-5].rpartition("_")[2]
    places = file.parent, file.parent / "images", above / f"images/{subset}", above / "images"
    for folder in (*places, above / subset, above):
        if resolve(folder, name).read_if_present() is not None:
            return folder
    raise MissingError(f"{file}: {name} is neither beside it nor in a folder named images")


def _key(path: str, folders: set[str]) -> str:
    """Returns what a photo and its label share: the path without `folders`, suffix and `_mask`."""
    *above, name = path.lower().split("/")
    stem = re.sub(r"[_-](mask|label|gt)$", "", name.rpartition(".")[0])
    return "/".join([*(own for own in above if own not in {*folders, "images", "image"}), stem])


def _from_masks(root: Location, paths: list[str]) -> Iterator[Labelled]:
    def is_mask(path: str) -> bool:
        in_folder = not _MASK_FOLDERS.isdisjoint(path.lower().split("/")[:-1])
        return in_folder or bool(re.search(r"[_-](mask|label|gt)\.\w+$", path.lower()))

    images = [path for path in paths if suffix_of(path) in PHOTOS]
    masks = {_key(path, _MASK_FOLDERS): path for path in images if is_mask(path)}
    for path in (path for path in images if masks and not is_mask(path)):
        if (mask := masks.get(_key(path, _MASK_FOLDERS))) is None:
            raise BadFileError(f"{root / path}: it has no mask; give a sound photo a black one")
        yield Labelled(root / path, root / mask, None, (root / path).name, split_of(path))


def _yolo(root: Location, paths: list[str]) -> Iterator[Labelled]:
    """Reads YOLO polygons. As in YOLO itself, a photo without a label file is sound."""
    texts = {_key(path, {"labels"}): path for path in paths if suffix_of(path) == "txt"}
    photos = [path for path in paths if suffix_of(path) in PHOTOS]
    images = {path: texts.get(_key(path, {"labels"})) for path in photos}
    if not any(images.values()):
        return
    lines = {path: [*map(str.split, _lines(root / text))] for path, text in images.items() if text}
    used = {words[0] for own in lines.values() for words in own if words}
    cracks = _crack_classes(root, {key: key for key in used} | _yolo_names(root, paths))
    for path, text in images.items():
        own = [words[1:] for words in lines.get(path, ()) if words and words[0] in cracks]
        try:
            if any(len(numbers) < 6 for numbers in own):
                raise ValueError("a box cannot outline a crack; export the polygons")
            shapes = tuple(Shape.of(numbers) for numbers in own)
        except ValueError as error:
            raise BadFileError(f"{root / str(text)}: {error}") from None
        yield _row(root / path, split_of(path), Outlines(shapes, None))


def _yolo_names(root: Location, paths: list[str]) -> dict[str, str]:
    for path in paths:
        if path.lower() == "classes.txt":
            names = _lines(root / path)
        elif "/" not in path and suffix_of(path) in ("yaml", "yml"):
            names = _yaml_names(root / path)
        else:
            continue
        pairs = names.items() if isinstance(names, dict) else enumerate(names)
        return {str(number): str(name) for number, name in pairs if name}
    return {}


def _yaml_names(file: Location) -> Any:
    try:
        return yaml.safe_load(file.read())["names"]
    except yaml.YAMLError, KeyError, TypeError:
        raise BadFileError(f"{file}: it does not list the classes under `names`") from None
