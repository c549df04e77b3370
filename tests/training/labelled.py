import cv2
import numpy as np

from crackfleet.synthetic.cracks import draw_crack
from crackfleet.synthetic.strokes import coverage, crack_path
from crackfleet.synthetic.surfaces import concrete, to_grey


def write_index(folder):
    """Eight photos to train on and four to validate. Every other one is cracked."""
    lines = ["image,mask,cracked,group,split"]
    for number in range(12):
        rng = np.random.default_rng(number)
        grey, mask = concrete(rng, (250, 250)), ""
        if number % 2 == 0:
            path = crack_path(rng, (125, 125), number, 300)
            grey, mask = draw_crack(grey, path, 3.0), f"mask-{number}.png" if number else ""
            cv2.imwrite(
                str(folder / f"mask-{number}.png"), to_grey(255 * coverage(grey.shape, path, 6.0))
            )
        cv2.imwrite(str(folder / f"{number}.png"), grey)
        lines.append(f"{number}.png,{mask},{1 - number % 2},,{'train' if number < 8 else 'val'}")
    (folder / "index.csv").write_text("\n".join(lines))
    return folder / "index.csv"
