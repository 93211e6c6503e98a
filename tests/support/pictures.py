"""Small textured pictures that are quick to make and to index."""

import cv2
import numpy as np
from PIL import Image


def picture(seed, size=(200, 150)):
    """An RGB array that looks like no other seed's."""
    coarse = np.random.default_rng(seed).integers(0, 256, (size[1] // 6, size[0] // 6, 3), np.uint8)
    return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)


def write_pictures(folder, seeds):
    """`seeds` maps each path within `folder` to its picture's seed."""
    for name, seed in seeds.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture(seed)).save(folder / name, "JPEG", quality=90)
    return folder
