"""Growing a vocabulary tree by hierarchical k-means. Integer arithmetic makes it repeatable."""

import math
from collections.abc import Iterable

import numpy as np
from numba import njit

from bestfirst_common.index.simd import BLOCK, FAR, measure_block
from bestfirst_common.index.tree import BRANCHES, CODED_WORDS, Tree
from bestfirst_common.index.vectors import as_rows, row_type
from bestfirst_proto.arrays import Ints, Records

PAPER_WORDS = BRANCHES**5
"""The size of Wu, Li and Flierl's tree, kept for as long as a word holds a fitting number."""
FEWEST_PER_WORD = 8
"""Tracks in an average word. Fewer, and a feature seldom shares a word with its true match."""
MOST_PER_WORD = 48
"""More makes a scan longer, and fewer makes the tree larger. Past CODED_WORDS, the words and the
tracks in each grow alike."""
SAMPLES_PER_WORD = 12
"""Training time and memory against how well the words fit."""
FEWEST_SAMPLES = 3
"""Behind a centre. It outlives the objects, so it must not give away a vector of one."""
ROUNDS = 6
"""Of Lloyd's algorithm at each node. Later rounds move the centres little."""
ROUND_SAMPLES = 4096
"""The most vectors that a round looks at, which is plenty to place eight centres."""


def train_tree(vectors: Iterable[Ints], *, track_count: int, axes: int) -> Tree:
    """A tree for `track_count` vectors, which come as int8 (n, axes) arrays and are read once."""
    planned_words, size = plan_tree(track_count)
    sample = _even_sample(vectors, track_count, np.zeros(size, row_type(axes)))
    return train_on_sample(sample, planned_words)


def plan_tree(track_count: int) -> tuple[int, int]:
    """How many words so many tracks get, and how many of the tracks to train them on."""
    full_words = track_count // MOST_PER_WORD
    words = max(
        min(track_count // FEWEST_PER_WORD, PAPER_WORDS),
        min(full_words, math.isqrt(full_words * CODED_WORDS)),
        1,
    )
    return words, min(track_count, words * SAMPLES_PER_WORD)


def train_on_sample(sample: Records, planned_words: int) -> Tree:
    """Reorders `sample`."""
    return Tree.of(*_grow(sample, max(len(sample) / planned_words, FEWEST_SAMPLES)), planned_words)


def _even_sample(vectors: Iterable[Ints], track_count: int, sample: Records) -> Records:
    seen = taken = 0
    for part in vectors:
        wanted = min(len(sample), -(-(seen + len(part)) * len(sample) // max(track_count, 1)))
        if wanted > taken:
            picks = np.arange(taken, wanted) * track_count // len(sample) - seen
            sample[taken:wanted] = as_rows(part[picks])
        seen, taken = seen + len(part), wanted
    return sample[:taken]


def _grow(sample: Records, per_word: float) -> tuple[Records, Ints]:
    """Every node's centre and number of children, breadth first. Reorders `sample`."""
    centres, children = [np.zeros(1, sample.dtype)], []
    ranges = np.array([[0, len(sample)]])
    spare, labels = np.empty_like(sample), np.empty(len(sample), np.uint8)
    sums = np.empty((BRANCHES, sample.itemsize), np.int64)
    while len(ranges):
        wanted = np.minimum(np.rint((ranges[:, 1] - ranges[:, 0]) / per_word), BRANCHES)
        wanted = np.where(wanted > 1, wanted, 0).astype(np.int64)
        means, sizes = np.zeros(wanted.sum(), sample.dtype), np.zeros(wanted.sum(), np.int64)
        _split(sample, ranges, wanted, means, sizes, labels, spare, sums)
        parents = np.repeat(np.arange(len(ranges)), wanted)
        population = (ranges[:, 1] - ranges[:, 0])[parents]
        # The children tile their parent's range, and parents that split follow each other.
        before = np.cumsum(sizes) - sizes
        starts = ranges[parents, 0] + before - before[(np.cumsum(wanted) - wanted)[parents]]
        kept = (sizes > 0) & (sizes < population)
        centres.append(means[kept])
        children.append(np.bincount(parents[kept], minlength=len(ranges)))
        ranges = np.column_stack([starts, starts + sizes])[kept]
    return np.concatenate(centres), np.concatenate(children)


@njit(cache=True, nogil=True)
def _split(
    sample: Records,
    ranges: Ints,
    wanted: Ints,
    means: Records,
    sizes: Ints,
    labels: Ints,
    spare: Records,
    sums: Ints,
) -> None:
    """Cluster each range of the sample into at most its wanted number of runs."""
    first, distances = 0, np.empty(BLOCK, np.int32)
    for node in range(len(ranges)):
        start, end, count = ranges[node, 0], ranges[node, 1], wanted[node]
        for label in range(count):
            means[first + label] = sample[start + (end - start) * (2 * label + 1) // (2 * count)]
        rounds = ROUNDS
        while count:
            for _ in range(rounds):
                _move_means(sample, start, end, means, first, count, sizes, sums, distances)
            telling, least = -1, FEWEST_SAMPLES
            for row in range(start, end):
                label, distance = _nearest_centre(means, first, count, sample, row, distances)
                labels[row], spare[row] = label, sample[row]
                sizes[first + label] += 1
                if not distance:
                    telling, least = label, 0
            for label in range(count):
                if sizes[first + label] < least:
                    telling, least = label, sizes[first + label]
            if telling < 0:
                _sort_by_label(sample, start, end, labels, spare, sizes, first, count, sums)
                break
            # A mean that is a vector of the sample, or is made of too few, goes.
            for label in range(count):
                sizes[first + label] = 0
            count, rounds = count - 1, 1
            means[first + telling] = means[first + count]
        first += wanted[node]


@njit(cache=True, nogil=True, inline="always")
def _sort_by_label(
    sample: Records,
    start: int,
    end: int,
    labels: Ints,
    spare: Records,
    sizes: Ints,
    first: int,
    count: int,
    cursors: Ints,
) -> None:
    place = start
    for label in range(count):
        cursors[label, 0] = place
        place += sizes[first + label]
    for row in range(start, end):
        sample[cursors[labels[row], 0]] = spare[row]
        cursors[labels[row], 0] += 1


@njit(cache=True, nogil=True, error_model="numpy")
def _move_means(
    sample: Records,
    start: int,
    end: int,
    means: Records,
    first: int,
    count: int,
    sizes: Ints,
    sums: Ints,
    distances: Ints,
) -> None:
    """A round of Lloyd's algorithm on `sample[start:end]`. Leaves `sizes` zero, as they were."""
    for label in range(count):
        for axis in range(sums.shape[1]):
            sums[label, axis] = 0
    for row in range(start, end, (end - start) // ROUND_SAMPLES + 1):
        label, _ = _nearest_centre(means, first, count, sample, row, distances)
        sizes[first + label] += 1
        vector = sample[row]["axes"]
        for axis in range(sample.itemsize):
            sums[label, axis] += vector[axis]
    for label in range(count):
        size, centre = sizes[first + label], means[first + label]["axes"]
        if size:
            for axis in range(sample.itemsize):
                centre[axis] = np.rint(sums[label, axis] / size)
        sizes[first + label] = 0


@njit(cache=True, nogil=True, inline="always")
def _nearest_centre(
    centres: Records, first: int, count: int, rows: Records, row: int, distances: Ints
) -> tuple[int, int]:
    """Which of `count` centres from `first` is nearest the row, and how near. The first wins."""
    measure_block(rows, row, centres, 0, centres, first, count, distances, 0)
    best = FAR << 32
    for label in range(BLOCK):
        best = min(best, distances[label] << 32 | label)
    return best & FAR, best >> 32
