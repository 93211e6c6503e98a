"""Made-up views, and queries that show them under a known transform."""

import cv2
import numpy as np

from bestfirst_common.index.tree_index import TreeIndex
from bestfirst_common.methods.auto import AUTO
from bestfirst_common.pipeline import Geometry, Matched, Scorer
from bestfirst_common.sfm.object_model import ObjectModel
from bestfirst_proto.codec import project
from bestfirst_proto.features import Received
from bestfirst_proto.options import Options

SQUARE = Options(((640, 640),))
CORNERS = np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]])
SLANTED = np.array([[0.8, 0.1, 0.05], [-0.05, 0.85, 0.1], [0.2, -0.1, 1]])


def mapped(transform, points):
    return cv2.perspectiveTransform(np.asarray(points, np.float64)[None], transform)[0]


def similarity(scale, rotation=0.0, centre=(0.5, 0.5)):
    linear = scale * np.array(
        [[np.cos(rotation), -np.sin(rotation)], [np.sin(rotation), np.cos(rotation)]]
    )
    return np.vstack([np.c_[linear, centre - linear @ (0.5, 0.5)], [0, 0, 1]])


def view(seed, count=400):
    """The features of a square picture."""
    random = np.random.default_rng(seed)
    keypoints = random.uniform([0, 0, 0.008, 0], [1, 1, 0.03, 6.28], (count, 4)).astype(np.float32)
    descriptors = (random.exponential(1, (count, 128)) ** 2 * 12).clip(0, 255).astype(np.uint8)
    return _features(keypoints, project(descriptors))


def seen(features, transform=SLANTED, photo=0, seed=0):
    """`features` as a camera would find them again, with a little noise."""
    random = np.random.default_rng(seed)
    points, sizes, angles = np.split(features.keypoints.astype(np.float64), [2, 3], axis=1)
    along = 1e-4 * np.c_[-np.sin(angles), np.cos(angles)]  # the edge across the gradient
    there = mapped(transform, points)
    edge = mapped(transform, points + along) - there
    areas = np.linalg.det(transform) / (np.c_[points, np.ones(len(points))] @ transform[2]) ** 3
    keypoints = np.c_[there, sizes[:, 0] * np.sqrt(areas), np.arctan2(-edge[:, 0], edge[:, 1])]
    keypoints += random.normal(0, [0.002, 0.002, 0.0005, 0.05], keypoints.shape)
    vectors = features.vectors + random.integers(-8, 9, features.vectors.shape)
    return _features(keypoints.astype(np.float32), vectors.clip(-127, 127).astype(np.int8), photo)


def shuffled(*components):
    features = Received.join(components)
    return features[np.random.default_rng(0).permutation(len(features))]


def index_of(*views):
    """One object for each view, with keys from 0."""
    return TreeIndex.of([(key, _model(features), ()) for key, features in enumerate(views)])


def ranking_of(index, query, options=SQUARE, final=True, ends=(), model=None):
    """From features alone. The query is cut into batches at `ends`."""
    geometry, scorer = Geometry(options), Scorer(options, lambda *_: None, model)
    ends = (*ends, len(query))
    for number, (start, end) in enumerate(zip((0, *ends), ends, strict=False), 1):
        matches = AUTO.match(index, query[start:end], options)
        scored = scorer(geometry(Matched(matches, (), 0, last=final and number == len(ends))))
    return scored.ranking


def _features(keypoints, vectors, photo=0):
    count = len(keypoints)
    positions, photos = np.full((count, 3), np.nan, np.float32), np.full(count, photo, np.uint8)
    return Received(keypoints, positions, photos, vectors, np.empty((count, 0), np.uint8))


def _model(features):
    count = len(features)
    return ObjectModel(
        vectors=features.vectors,
        positions=features.positions,
        components=np.full(count, -1, np.int8),
        tracks=np.arange(count, dtype=np.int32),
        views=np.zeros(count, np.uint8),
        keypoints=features.keypoints,
        extents=np.ones((1, 2), np.float32),
    )
