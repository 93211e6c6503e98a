"""A photo of many small pictures, too small to be seen once it is shrunk to 480 pixels."""

import cv2
import numpy as np

from bestfirst_common.imaging.photo import read_photo
from bestfirst_common.imaging.stored_photo import encode_jpeg

SIZE = (2000, 1200)
CELL = (250, 200)
# Side by side, across the edge between two regions, and in the corners.
SLOTS = [(0, 0), (1, 0), (2, 0), (3.5, 2.5), (6, 1), (1, 4), (7, 5)]
SHOWN = [0, 0, 0, 1, 2, 1, 3]


def sample_shelf(sample):
    """A JPEG, and the name and centre of each copy of the sample's objects in it."""
    folders = sorted(sample.glob("catalog/*"))
    pixels, copies = np.full((*SIZE[::-1], 3), 90, np.uint8), []
    for slot, number in zip(SLOTS, SHOWN, strict=True):
        view = read_photo(min(folders[number].glob("*.jpg")), colour=True).pixels
        left, top = np.multiply(slot, CELL).astype(int)
        pixels[top : top + 186, left : left + 248] = cv2.resize(view, (248, 186), interpolation=3)
        copies.append((folders[number].name, (int(left) + 124, int(top) + 93)))
    return encode_jpeg(pixels), copies


def assert_each_copy_once(entries, copies):
    """`entries` are pairs of a name and an `object_outline`."""
    assert len(entries) == len(copies)
    for name, centre in copies:
        offsets = [np.mean(outline, axis=0) - centre for own, outline in entries if own == name]
        assert np.linalg.norm(offsets, axis=1).min() < 40
