"""As many catalog objects as one likes, whose vectors are distributed like those of real photos.

Each takes after a real distractor. For each of its tracks, it gets a random vector with the mean
and covariance of the real vectors in that track's word, at the place of another of its keypoints.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle, islice

import numpy as np
from numba import njit

from benchmarks import photo_sets
from bestfirst_common.index.simd import prefetch
from bestfirst_common.index.training import train_tree
from bestfirst_common.index.vectors import as_rows
from bestfirst_common.sfm.object_model import ObjectModel
from bestfirst_proto.arrays import Floats, Ints, Records
from bestfirst_proto.codec import AXES, LENGTH
from bestfirst_proto.features import Features

MIXED = 3
"""The real vectors that make one. With fewer, a million objects would repeat some."""


def real_distractors() -> Iterator[tuple[str, ObjectModel]]:
    """The distractors, and then the large sets, shuffled."""
    yield from photo_sets.models("distractors").items()
    large = [one for name in photo_sets.LARGE_SETS for one in photo_sets.models(name).items()]
    yield from (large[place] for place in np.random.default_rng(0).permutation(len(large)))


def synthetic_models(count: int) -> Iterator[ObjectModel]:
    """Always the same ones in the same order."""
    if count > 0:
        yield from islice(modelled_on([model for _, model in real_distractors()]), count)


def modelled_on(real: Sequence[ObjectModel]) -> Iterator[ObjectModel]:
    """Objects without end that take after these, which have one view each."""
    vectors = np.concatenate([model.vectors for model in real])
    tree, rows = train_tree([vectors], track_count=len(vectors), axes=AXES), as_rows(vectors)
    words = tree.words(rows)
    rows = rows.take(np.argsort(words, kind="stable"))
    starts = np.r_[0, np.bincount(words, minlength=tree.word_count).cumsum()]
    means = _means(rows, starts)
    words_of = np.split(words, np.cumsum([len(model.vectors) for model in real[:-1]]))
    random = np.random.default_rng(0)
    del vectors
    for model, its_words in cycle(zip(real, words_of, strict=True)):
        chances = random.random((len(its_words), MIXED), np.float32)
        keypoints = model.keypoints.copy()
        keypoints[:, :2] = keypoints.take(random.permutation(len(keypoints)), axis=0)[:, :2]
        mixed = _mix(rows, starts, means, its_words, chances)
        yield ObjectModel(
            mixed,
            model.positions,
            model.components,
            model.tracks,
            model.views,
            keypoints,
            model.extents,
        )


def mirrored(features: Features) -> Features:
    """The features of the picture flipped left to right."""
    x, y, size, angle = features.keypoints.T
    cells = features.descriptors.reshape(-1, 4, 4, 8)[:, ::-1, :, -np.arange(8)]
    keypoints = np.column_stack([1 - x, y, size, (np.pi - angle) % (2 * np.pi)])
    return replace(features, keypoints=keypoints, descriptors=cells.reshape(-1, 128))


@njit(cache=True)
def _means(rows: Records, starts: Ints) -> Floats:
    means = np.zeros((len(starts) - 1, AXES), np.float32)
    for word in range(len(means)):
        for row in range(starts[word], starts[word + 1]):
            for axis in range(AXES):
                means[word, axis] += rows[row]["axes"][axis]
        means[word] /= max(starts[word + 1] - starts[word], 1)
    return means


@njit(cache=True, fastmath=True, error_model="numpy")
def _mix(rows: Records, starts: Ints, means: Floats, words: Ints, chances: Floats) -> Ints:
    """The word's mean, plus the scaled sum of some members' differences from it."""
    members, mixed = np.empty(chances.shape, np.int64), np.empty((len(words), AXES), np.int8)
    for track, word in enumerate(words):
        prefetch(means, word * AXES)
        prefetch(means, word * AXES + AXES // 2)
        for one in range(MIXED):
            step = int(np.float64(chances[track, one]) * (starts[word + 1] - starts[word]))
            members[track, one] = starts[word] + step
            prefetch(rows, members[track, one])
    vector, weight = np.empty(AXES, np.float32), np.float32(MIXED**-0.5)
    for track, word in enumerate(words):
        for axis in range(AXES):
            vector[axis] = means[word, axis] * np.float32(1 - MIXED * weight)
        for one in range(MIXED):
            member = rows[members[track, one]]["axes"]
            for axis in range(AXES):
                vector[axis] += weight * member[axis]
        squared = np.float32(1)
        for axis in range(AXES):
            squared += vector[axis] * vector[axis]
        scale = np.float32(LENGTH) / np.sqrt(squared)
        for axis in range(AXES):
            mixed[track, axis] = np.rint(
                min(max(scale * vector[axis], np.float32(-127)), np.float32(127))
            )
    return mixed
