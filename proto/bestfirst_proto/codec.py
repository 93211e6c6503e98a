"""The fixed map from SIFT descriptors to short vectors, and from vectors to a few bits each.

proto/FEATURES.md specifies it, and `python -m training` learns its constants.
"""

import json
from pathlib import Path

import numpy as np

from bestfirst_proto.arrays import Floats, Ints

VERSION = 1
"""Vectors made under different versions cannot be compared."""
LENGTH = 200
"""The Euclidean length of a vector, but for rounding. Two unrelated ones are about 280 apart."""
HIDDEN_DIVISOR = 64

_CONSTANTS = json.loads(Path(__file__).with_name("codec.json").read_bytes())
_HIDDEN_WEIGHTS, _HIDDEN_BIASES, _WEIGHTS, _BIASES = (
    np.array(_CONSTANTS[name], np.float32)
    for name in ("hidden_weights", "hidden_biases", "weights", "biases")
)

BITS = [len(levels).bit_length() - 1 for levels in _CONSTANTS["levels"]]
"""How many bits `compact` spends on each axis."""
AXES = len(BITS)

_AXIS = np.arange(AXES)
_LEVELS = np.array([np.resize(row, 2 ** max(BITS)) for row in _CONSTANTS["levels"]], np.int8)
# For each axis and each int8 value, the nearest level. Padding repeats levels, so never wins.
_CODES = np.abs(np.arange(-128, 128)[:, None] - _LEVELS[:, None, :]).argmin(axis=2)


def root_sift(descriptors: Ints) -> Floats:
    """RootSIFT (Arandjelović and Zisserman 2012), as whole numbers from 0 to 255."""
    totals = np.maximum(descriptors.sum(axis=1, keepdims=True), 1)
    roots: Floats = np.floor(np.sqrt(descriptors * 255.0**2 / totals))
    return roots.astype(np.float32)


def project(descriptors: Ints) -> Ints:
    """uint8 (n, 128) SIFT descriptors as int8 (n, AXES) vectors."""
    # Every sum is a whole number under 2**24, so float32 is exact in any order of addition.
    # `vecmat` takes a row at a time, so unlike `@` it wakes no threads in the user's process.
    roots = root_sift(descriptors)
    hidden = np.maximum(np.vecmat(roots, _HIDDEN_WEIGHTS) + _HIDDEN_BIASES, 0) / HIDDEN_DIVISOR
    sums = (np.vecmat(np.hstack([roots, np.floor(hidden)]), _WEIGHTS) + _BIASES).astype(np.float64)
    lengths = np.sqrt(np.maximum((sums * sums).sum(axis=1, keepdims=True), 1))
    vectors: Floats = np.clip(np.floor(LENGTH * sums / lengths + 0.5), -127, 127)
    return vectors.astype(np.int8)


def quantize(vectors: Ints) -> Ints:
    """The code of the nearest level on each axis."""
    codes: Ints = _CODES[_AXIS, vectors.astype(np.intp) + 128]
    return codes


def restore(codes: Ints) -> Ints:
    """The int8 vectors that `codes` stand for."""
    return _LEVELS[_AXIS, codes]
