import functools

import cv2
import numpy as np

from crackfleet.synthetic.cracks import draw_crack
from crackfleet.synthetic.strokes import crack_path
from crackfleet.synthetic.surfaces import concrete


@functools.cache
def tiles(count):
    """Every other one is cracked."""
    rng, images = np.random.default_rng(0), []
    for number in range(count):
        grey = concrete(rng, (100, 100))
        for _ in range(3 * (number % 2)):
            grey = draw_crack(grey, crack_path(rng, (50, 50), rng.uniform(0, 7), 150), 6.0, 0.9, 2)
        images.append(grey)
    return np.array(images), np.arange(count) % 2 == 1


def write_classes(folder, count, names=("Negative", "Positive")):
    for number, (image, cracked) in enumerate(zip(*tiles(count), strict=True)):
        (folder / names[int(cracked)]).mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(folder / names[int(cracked)] / f"{number}.png"), image)
    return folder
