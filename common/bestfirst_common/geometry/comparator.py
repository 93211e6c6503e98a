"""A small convolutional network that tells where a photo shows something else than a view.

Correlations fall under glare, shadows and curved surfaces as they do for another picture or other
words. The network has learned the difference, from `python -m training.comparator`. It sees both
patches as channels of one image, after Zagoruyko and Komodakis, "Learning to compare image patches
via convolutional neural networks" (2015).
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import as_strided

from bestfirst_proto.arrays import Floats

WEIGHTS_FILE = Path(__file__).with_name("comparator.npz")


@dataclass(frozen=True)
class Comparison:
    likeness: float
    """The log odds that the two patches show the same thing."""
    differences: Floats
    """float32 (rows, columns): for each cell, the log odds that something else is there."""


def compare(pixels: Floats, cells: Floats) -> Comparison:
    """The inputs are (h, w, channels), and (h / CELL, w / CELL, channels)."""
    layer = _convolved("pixels_2", _convolved("pixels_1", pixels, 2), 2)
    layer = _convolved("cells_1", np.concatenate([layer, cells], axis=2), 1)
    layer = _convolved("cells_2", layer, 1)
    pooled = np.concatenate([layer.mean(axis=(0, 1)), layer.max(axis=(0, 1))])
    likeness = _linear("likeness", np.maximum(_linear("pooled", pooled), 0))
    return Comparison(likeness.item(), _linear("differences", layer)[..., 0])


def _convolved(name: str, layer: Floats, stride: int) -> Floats:
    """With a border of one zero, and a ReLU."""
    height, width, channels = layer.shape
    padded = np.zeros((height + 2, width + 2, channels), np.float32)
    padded[1:-1, 1:-1] = layer
    down, across, next_value = padded.strides
    rows, columns, side = height // stride, width // stride, 2 + stride
    windows = as_strided(
        padded,
        (rows, columns, side, side * channels),
        (stride * down, stride * across, down, next_value),
    )
    return np.maximum(_linear(name, windows.reshape(rows, columns, -1)), 0)


def _linear(name: str, inputs: Floats) -> Floats:
    # A product for each row of the layer is small enough to wake none of OpenBLAS's threads.
    matrix = _weights()[name]
    return np.asarray(inputs @ matrix[:-1] + matrix[-1])


@cache
def _weights() -> dict[str, Floats]:
    """For each layer, a row for each input, and then the biases."""
    with np.load(WEIGHTS_FILE) as stored:
        return {name: stored[name].astype(np.float32) for name in stored}
