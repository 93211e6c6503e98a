import cv2
import numpy as np

from bestfirst_common.imaging.photo import Photo
from bestfirst_proto.codec import project


def photo_of(pixels):
    return Photo(np.ascontiguousarray(pixels), pixels.shape[::-1])


def texture(width, height, seed=0):
    rng = np.random.default_rng(seed)
    layers = [rng.normal(0, 28, (height // grain, width // grain)) for grain in (4, 10, 24)]
    total = sum(cv2.resize(x, (width, height), interpolation=cv2.INTER_CUBIC) for x in layers)
    return (128 + total).clip(0, 255).astype(np.uint8)


def nearest(features, others):
    """The keypoints of the half of `features` that match best, and of their matches."""
    mine, theirs = (project(f.descriptors).astype(np.float32) for f in (features, others))
    likeness = mine @ theirs.T
    rows = np.argsort(-likeness.max(axis=1))[: len(features) // 2]
    return features.keypoints[rows], others.keypoints[likeness.argmax(axis=1)[rows]]
