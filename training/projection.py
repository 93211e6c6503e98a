"""Learns the codec: a projection under which right matches are nearest, and levels to round to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from bestfirst_common.features.sift import Extraction
from bestfirst_proto.arrays import Floats, Ints
from bestfirst_proto.codec import HIDDEN_DIVISOR, LENGTH, root_sift
from training.examples import Example
from training.network import Network, schedule

AXES = 32
"""More fill the index and slow its scans, and at this many bits recognise no more."""
CODE_BITS = 86
"""With the keypoint's 26, a record of 14 bytes. At 12 recall for the bytes is the same, and at
10 it is lower; large catalogs need the precision."""
HIDDEN = 256
STEPS = 9000
BATCH = 512
SHARPNESS = 14
"""Of the softmax over a batch. Higher attends only to the hardest wrong matches."""
ROUNDING_NOISE = 0.25
"""The length of the noise that stands in for the rounding of a query's unit vector."""
LEAST_LIKENESS = 0.7
"""Partners whose RootSIFTs have a lower cosine mostly coincide by chance."""
REAL_WEIGHT = 2.0
HIDDEN_STEPS = 40
"""Whole numbers to one unit of a hidden activation."""
# The share of a normal variable's variance that 0, 1, 2, ... bits lose (Max, 1960).
_DISTORTION = np.array([1, 0.3634, 0.1175, 0.0345, 0.0095, 0.0025, 0.0006])


@dataclass(frozen=True)
class Projection:
    network: Network
    mean: Floats
    deviation: float

    def directions(self, descriptors: Ints) -> tuple[Floats, Floats]:
        """Unit vectors, and the lengths that they were divided by."""
        outputs = self.network.forward((root_sift(descriptors) - self.mean) / self.deviation)
        lengths = np.linalg.norm(outputs, axis=1, keepdims=True)
        return outputs / lengths, lengths

    def vectors(self, descriptors: Ints) -> Ints:
        vectors = np.rint(LENGTH * self.directions(descriptors)[0])
        return np.asarray(vectors.clip(-127, 127), np.int8)


def train_projection(
    examples: Sequence[Example], views: Sequence[Extraction], rng: Generator
) -> Projection:
    """Each query descriptor learns to pick its partner out of a batch (the InfoNCE loss)."""
    queries, partners, weights = _pairs(examples, views)
    sample = partners[::20]
    roots = root_sift(sample)
    network = Network(128, HIDDEN, AXES, rng)
    network.weights[:128] = 0.5 * _principal_axes(roots)[:, :AXES]
    projection = Projection(network, roots.mean(axis=0), float((roots - roots.mean(axis=0)).std()))
    batches = rng.choice(len(weights), (STEPS, BATCH), p=weights / weights.sum())
    for rows, rate in zip(batches, schedule(STEPS, 4e-3), strict=True):
        units, lengths = projection.directions(np.vstack([queries[rows], partners[rows]]))
        gradient = _contrast_gradient(units, rng)
        gradient -= units * (gradient * units).sum(axis=1, keepdims=True)
        network.learn(gradient / lengths, rate, decay=0.1)
    # Uncorrelated axes lose least when each is rounded alone.
    rotation = _principal_axes(projection.directions(sample)[0])
    network.weights[:], network.biases[:] = network.weights @ rotation, network.biases @ rotation
    return projection


def codec_constants(projection: Projection, descriptors: Ints) -> dict[str, Any]:
    """The contents of codec.json: the projection in whole numbers, and levels for `descriptors`."""
    network, shift = projection.network, projection.mean / projection.deviation
    direct, indirect = network.weights[:128], network.weights[128:]
    weights = np.vstack([direct / projection.deviation, indirect / HIDDEN_STEPS])
    hidden_scale, scale = HIDDEN_STEPS * HIDDEN_DIVISOR, 127 / np.abs(weights).max()
    hidden_weights = np.rint(network.hidden_weights / projection.deviation * hidden_scale)
    hidden_biases = network.hidden_biases * hidden_scale - projection.mean @ hidden_weights
    parts = {
        "hidden_weights": hidden_weights,
        "hidden_biases": hidden_biases + HIDDEN_DIVISOR / 2,
        "weights": weights * scale,
        "biases": (network.biases - shift @ direct) * scale,
    }
    columns = projection.vectors(descriptors).T.astype(np.float64)
    levels = [_levels(*axis) for axis in zip(columns, _share_bits(columns.var(1)), strict=True)]
    whole = {name: np.rint(part).astype(int).tolist() for name, part in parts.items()}
    return {**whole, "levels": levels}


def _pairs(examples: Sequence[Example], views: Sequence[Extraction]) -> tuple[Ints, Ints, Floats]:
    """Matching descriptors, weighted towards those that a query would send early."""
    queries, partners, weights = [], [], []
    for example in examples:
        rows = np.flatnonzero(example.partners >= 0)
        ranks = rows  # the strongest come first
        queries.append(example.query.features.descriptors[rows])
        partners.append(views[example.view].features.descriptors[example.partners[rows]])
        likeness = (root_sift(queries[-1]) * root_sift(partners[-1])).sum(axis=1) / 255**2
        weight = (likeness > LEAST_LIKENESS) / (1 + (ranks / 250) ** 2)
        weights.append(weight * (REAL_WEIGHT if example.real else 1))
    return np.concatenate(queries), np.concatenate(partners), np.concatenate(weights)


def _contrast_gradient(units: Floats, rng: Generator) -> Floats:
    queries, partners = np.split(units, 2)
    queries = queries + rng.standard_normal(queries.shape, np.float32) * (
        ROUNDING_NOISE / AXES**0.5
    )
    chances = np.exp(SHARPNESS * queries @ partners.T)
    chances /= chances.sum(axis=1, keepdims=True)
    chances[np.diag_indices(len(chances))] -= 1
    return np.vstack([chances @ partners, chances.T @ queries])


def _principal_axes(rows: Floats) -> Floats:
    return np.linalg.eigh(np.cov(rows.T))[1][:, ::-1]


def _share_bits(variances: Floats) -> list[int]:
    """Each bit goes to the axis where it removes the most error."""
    bits = np.zeros(len(variances), int)
    for _ in range(CODE_BITS):
        bits[np.argmax(variances * (_DISTORTION[bits] - _DISTORTION[bits + 1]))] += 1
    return list(bits.tolist())


def _levels(values: Floats, bits: int) -> list[int]:
    """Lloyd's algorithm in one dimension."""
    levels = np.quantile(values, (np.arange(2**bits) + 0.5) / 2**bits)
    for _ in range(20):
        codes = np.searchsorted((levels[1:] + levels[:-1]) / 2, values)
        levels = np.bincount(codes, values) / np.bincount(codes)
    return [round(level) for level in levels]
