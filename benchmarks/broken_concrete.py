"""Writes an index and masks for `broken-concrete`, whose two sources have neither.

`python -m benchmarks.broken_concrete DATA OUT`
"""

import csv
import sys
from pathlib import Path

import cv2
import numpy as np

from crackfleet.archive.photos import decode_colour
from crackfleet.training.label_formats import is_held_out

CRACK_RGB = (255, 0, 0)  # in `outlined`, every other colour but black is a spall or a bar


def boxed(photo: Path) -> np.ndarray:
    """Returns the mask of the ellipses within a photo's YOLO boxes."""
    mask = np.zeros(decode_colour(photo.read_bytes()).shape[:2], np.uint8)
    for _, *box in np.loadtxt(photo.with_suffix(".txt"), ndmin=2):
        middle, size = np.reshape(box, (2, 2)) * mask.shape[::-1]
        cv2.ellipse(mask, (tuple(middle), tuple(size), 0), 255, cv2.FILLED)
    return mask


def outlined(photo: Path) -> np.ndarray:
    colours = decode_colour((photo.parent.parent / "masks" / f"{photo.stem}.png").read_bytes())
    return (colours.any(axis=2) & (colours != CRACK_RGB).any(axis=2)) * np.uint8(255)


def main(data: Path, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    with (out / "index.csv").open("w") as file:
        index = csv.writer(file)
        index.writerow(["image", "mask", "group", "split"])
        for folder, mask_of in (("boxes", boxed), ("outlined/images", outlined)):
            for photo in sorted((data / "broken-concrete" / folder).glob("*.jpg")):
                cv2.imwrite(out / f"{photo.stem}.png", mask_of(photo))
                group = "_".join(photo.stem.split("_")[:2])  # altered copies share this much
                split = "val" if is_held_out(group) else "train"
                index.writerow([photo.resolve(), f"{photo.stem}.png", group, split])


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
