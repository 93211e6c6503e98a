"""The fixed map from SIFT descriptors to short vectors, and from vectors to a few bits each."""

import json
from pathlib import Path

import numpy as np

from bestfirst_proto.arrays import Floats, Ints

VERSION = 1
"""Vectors made under different versions cannot be compared."""

_CONSTANTS = json.loads(Path(__file__).with_name("codec.json").read_bytes())
_WEIGHTS = np.array(_CONSTANTS["weights"], np.float32)
_BIASES = np.array(_CONSTANTS["biases"], np.float32)

BITS: list[int] = _CONSTANTS["bits"]
"""How many bits `compact` spends on each axis."""
AXES = len(BITS)

_AXIS = np.arange(AXES)
_LEVELS = np.array([np.resize(row, 2 ** max(BITS)) for row in _CONSTANTS["levels"]], np.int8)
# For each axis and each int8 value, the nearest level. Padding repeats levels, so never wins.
_CODES = np.abs(np.arange(-128, 128)[:, None] - _LEVELS[:, None, :]).argmin(axis=2)


def root_sift(descriptors: Ints) -> Floats:
    """RootSIFT (Arandjelović and Zisserman), as whole numbers from 0 to 255."""
    totals = np.maximum(descriptors.sum(axis=1, keepdims=True), 1)
    return np.floor(np.sqrt(descriptors * 65025.0 / totals)).astype(np.float32)


def project(descriptors: Ints) -> Ints:
    """uint8 (n, 128) SIFT descriptors as int8 (n, AXES) vectors."""
    # Every sum is a whole number under 2**24, so float32 is exact in any order of addition.
    sums = root_sift(descriptors) @ _WEIGHTS + _BIASES
    return np.clip(np.floor(sums / _CONSTANTS["divisor"]), -127, 127).astype(np.int8)


def quantize(vectors: Ints) -> Ints:
    """The code of the nearest level on each axis."""
    return _CODES[_AXIS, vectors.astype(np.intp) + 128]


def restore(codes: Ints) -> Ints:
    """The int8 vectors that `codes` stand for."""
    return _LEVELS[_AXIS, codes]
