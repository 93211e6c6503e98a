"""Learns which features of a query are worth sending first."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from bestfirst_common.features.selection import predictors
from bestfirst_common.features.sift import Extraction
from bestfirst_proto.arrays import Floats, Ints
from training.examples import Example
from training.network import Network, schedule
from training.projection import REAL_WEIGHT, Projection

HIDDEN = 32
STEPS = 10_000
BATCH = 1024
RIVALS = 16_384
"""The catalog features that a match is judged against."""


def train_matchability(
    examples: Sequence[Example],
    views: Sequence[Extraction],
    projection: Projection,
    catalog: Ints,
    rng: Generator,
) -> dict[str, Any]:
    """The contents of matchability.json: a regression from a feature's predictors to its target."""
    rivals = projection.directions(rng.choice(catalog, RIVALS))[0]
    inputs = np.concatenate([predictors(e.query)[e.visible].astype(np.float16) for e in examples])
    targets = np.concatenate(
        [_targets(e, views[e.view], projection, rivals)[e.visible] for e in examples]
    )
    weights = np.repeat(
        [REAL_WEIGHT if e.real else 1 for e in examples], [e.visible.sum() for e in examples]
    )
    network = Network(inputs.shape[1], HIDDEN, 1, rng)
    network.biases[:] = np.log(targets.mean())
    batches = rng.choice(len(weights), (STEPS, BATCH), p=weights / weights.sum())
    for rows, rate in zip(batches, schedule(STEPS, 4e-3), strict=True):
        odds = network.forward(inputs[rows].astype(np.float32))
        network.learn(1 / (1 + np.exp(-odds)) - targets[rows, None], rate, decay=0.1)
    return {
        name: getattr(network, name).astype(np.float64).round(3).tolist()
        for name in ("hidden_weights", "hidden_biases", "weights", "biases")
    }


def _targets(example: Example, view: Extraction, projection: Projection, rivals: Floats) -> Floats:
    """From 0 for a feature with no partner, to 1 where it is far nearer than any rival."""
    rows = np.flatnonzero(example.partners >= 0)
    queries = projection.directions(example.query.features.descriptors[rows])[0]
    partners = projection.directions(view.features.descriptors[example.partners[rows]])[0]
    to_partner = np.linalg.norm(queries - partners, axis=1)
    # The second nearest, since the nearest may be the partner itself.
    likeness = queries @ rivals.T
    likeness[np.arange(len(rows)), likeness.argmax(axis=1)] = -1
    to_rival = np.sqrt(np.maximum(2 - 2 * likeness.max(axis=1), 1e-6))
    targets = np.zeros(len(example.partners), np.float32)
    targets[rows] = np.clip(2.5 * (0.97 - to_partner / to_rival), 0, 1)
    return targets
