"""Objects with random vectors, and the answers that a search of them must give."""

import numpy as np

from bestfirst_common.sfm.object_model import ObjectModel
from bestfirst_proto.codec import AXES
from bestfirst_proto.features import Received


def model_of(vectors, seed=0):
    rng, count = np.random.default_rng(seed), len(vectors)
    return ObjectModel(
        vectors=np.asarray(vectors, np.int8),
        positions=np.full((count, 3), np.nan, np.float32),
        components=np.full(count, -1, np.int8),
        tracks=np.arange(count, dtype=np.int32),
        views=np.zeros(count, np.uint8),
        keypoints=rng.uniform(0.01, (1, 0.75, 0.1, 6.28), (count, 4)).astype(np.float32),
        extents=np.array([[1, 0.75]], np.float32),
    )


def random_model(seed, tracks=200):
    spread = np.linspace(40, 8, AXES)
    vectors = np.random.default_rng(seed).normal(0, spread, (tracks, AXES)).clip(-120, 120)
    return model_of(vectors, seed)


def random_entries(count, tracks=200):
    return [(key, random_model(key, tracks), ()) for key in range(1, count + 1)]


def query_of(vectors, noise=0, descriptors=None):
    count = len(vectors)
    offsets = np.random.default_rng(0).integers(-noise, noise + 1, np.shape(vectors))
    return Received(
        keypoints=np.zeros((count, 4), np.float32),
        positions=np.full((count, 3), np.nan, np.float32),
        photos=np.zeros(count, np.uint8),
        vectors=(vectors + offsets).astype(np.int8),
        descriptors=np.empty((count, 0), np.uint8) if descriptors is None else descriptors,
    )


def listed(matches):
    return matches.pairs[["feature", "object", "track", "distance"]].tolist()


def by_brute_force(entries, query, count):
    rows = []
    for feature, vector in enumerate(query.vectors.astype(int)):
        found = sorted(
            (squared, key, track)
            for key, model, _ in entries
            for track, squared in enumerate(((model.vectors - vector) ** 2).sum(axis=1).tolist())
        )
        rows += [
            (feature, key, track, float(np.float32(squared**0.5)))
            for squared, key, track in found[: 4 * count]
            if squared <= found[:count][-1][0]
        ]
    return rows
