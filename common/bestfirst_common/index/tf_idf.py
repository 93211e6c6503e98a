"""The lengths of objects' tf-idf vectors, which the published methods divide by."""

from collections.abc import Sequence

import numpy as np
from numba import njit

from bestfirst_common.index.inverted_file import InvertedFile
from bestfirst_proto.arrays import Floats, Ints, Mask


def object_norms(files: Sequence[InvertedFile], tag: str | None) -> Floats:
    """For each key, the L2 norm over all words w of `n_w × ln(K / K_w)`.

    The object has n_w tracks in w. K objects have the tag, and K_w of them have a track in w.
    """
    searched = [file.table.tagged(tag) & (file.table.slots >= 0) for file in files]
    holders = np.zeros(len(files[0].starts) - 1)
    squares = np.zeros(max(map(len, searched)))
    for file, present in zip(files, searched, strict=True):
        _count_holders(file.starts, file.postings, present, holders)
    object_count = max(sum(int(present.sum()) for present in searched), 1)
    idf = np.log(object_count / np.maximum(holders, 1))
    for file, present in zip(files, searched, strict=True):
        _add_squares(file.starts, file.postings, present, idf, squares)
    return np.sqrt(squares)


@njit(cache=True, nogil=True)
def _count_holders(starts: Ints, postings: Ints, present: Mask, holders: Floats) -> None:
    for word in range(len(holders)):
        previous = -1
        for row in range(starts[word], starts[word + 1]):
            key = postings[row] >> 32
            holders[word] += present[key] and key != previous
            previous = key


@njit(cache=True, nogil=True)
def _add_squares(starts: Ints, postings: Ints, present: Mask, idf: Floats, squares: Floats) -> None:
    for word in range(len(idf)):
        previous, run = -1, 0
        for row in range(starts[word], starts[word + 1]):
            key = postings[row] >> 32
            previous, run = key, run + 1 if key == previous else 1
            if present[key]:
                squares[key] += (2 * run - 1) * idf[word] * idf[word]  # n² is 1 + 3 + 5 + ...
