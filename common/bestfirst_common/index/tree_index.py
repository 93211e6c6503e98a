"""The index that the product searches: a vocabulary tree over inverted files.

`nearest` probes several cells and compares vectors. `same_word` reads one word, for tf-idf scores
(Sivic and Zisserman 2003).
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numba import njit

from bestfirst_common.index.encoding import IndexedObject, encode
from bestfirst_common.index.inverted_file import InvertedFile
from bestfirst_common.index.matches import Matches
from bestfirst_common.index.neighbours import TIE_ROOM, no_neighbours, pairs_of
from bestfirst_common.index.objects import posting_of
from bestfirst_common.index.training import train_tree
from bestfirst_common.index.tree import Tree
from bestfirst_common.index.vectors import query_rows
from bestfirst_proto.arrays import Floats, Ints, Mask, Records
from bestfirst_proto.codec import AXES
from bestfirst_proto.features import Received

STOP_WORD_TRACKS = 512
"""A word with more tracks than this tells objects apart too little to be worth reading."""
TAGS_WITH_NORMS = 16
"""How many tags' tf-idf norms a snapshot remembers: memory against a pass over the postings."""


@dataclass(frozen=True)
class Effort:
    """How hard to look for one feature's neighbours. Each number trades time for recall."""

    beam: int
    """Nodes kept at each level of the descent."""
    cell: int
    """The descent stops at a node that should hold no more than this many tracks."""
    scan: int
    """The nearest cells are read until they should hold this many tracks."""


EFFORTS = {
    0: Effort(beam=16, cell=128, scan=768),
    200_000: Effort(beam=24, cell=128, scan=1024),
    2_000_000: Effort(beam=96, cell=96, scan=4096),
    20_000_000: Effort(beam=128, cell=96, scan=12288),
    200_000_000: Effort(beam=128, cell=96, scan=24576),
}
"""From each number of tracks on. A true match is harder to find among more."""


@dataclass(frozen=True)
class TreeIndex:
    """An unchanging snapshot. What it finds does not depend on how objects are split over files."""

    tree: Tree
    files: tuple[InvertedFile, ...] = ()
    change: int = 0
    """The catalog's change number that this reflects."""
    effort: Effort | None = None
    """In place of the one in EFFORTS."""
    _norms: dict[str | None, Floats] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, entries: Sequence[IndexedObject], tree: Tree | None = None) -> Self:
        """Index objects that are in memory, under `tree` or one trained on them."""
        if tree is None:
            vectors = [model.vectors for _, model, _ in entries]
            tree = train_tree(vectors, track_count=sum(map(len, vectors)), axes=_axes(entries))
        encoded = [encode(tree, *entry) for entry in entries]
        return cls(tree, (InvertedFile.of(tree, lambda: encoded),))

    @classmethod
    def exhaustive(cls, entries: Sequence[IndexedObject]) -> Self:
        """The exact and slow index, which compares each feature with every track."""
        return cls.of(entries, Tree.one_word(_axes(entries)))

    @property
    def object_count(self) -> int:
        return self.counts(None)[0]

    def tags(self) -> set[str]:
        """Those that some object has."""
        tables = [file.table for file in self.files]
        present = [(table.tags, table.slots >= 0) for table in tables]
        return {tag for tags, is_in in present for tag, keys in tags.items() if is_in[keys].any()}

    def without(self, keys: Sequence[int]) -> Self:
        files = (file.without(np.array(keys, np.int64)) for file in self.files)
        return replace(self, files=tuple(file for file in files if file.table.counts(None)[0]))

    def plus(self, file: InvertedFile) -> Self:
        """The snapshot with some new objects as well."""
        return replace(self, files=(*self.files, file), change=file.change)

    def first(self, count: int) -> Self:
        """The snapshot without the objects that came after its first `count` files."""
        files = self.files[:count]
        return replace(self, files=files, change=files[-1].change if files else 0)

    def nearest(self, features: Received, count: int, tag: str | None = None) -> Matches:
        object_count, track_count = self.counts(tag)
        queries = query_rows(features, self.tree.centres)
        effort = self.effort or EFFORTS[max(n for n in EFFORTS if n <= track_count)]
        # The fewer the tracks to search, as under a rare tag, the larger the cells.
        words_per_track = self.tree.planned_words / max(track_count, 1)
        cells = self.tree.cells(
            queries,
            beam=effort.beam,
            cell_words=max(int(effort.cell * words_per_track), 1),
            total_words=int(effort.scan * words_per_track) + 1,
        )
        pairs = self._pairs(queries, cells, tag, count, TIE_ROOM * count)
        return Matches(features, pairs, object_count, track_count)

    def same_word(self, features: Received, tag: str | None = None) -> Matches:
        queries = query_rows(features, self.tree.centres)
        words = self.tree.words(queries)
        cells = np.stack([words, words + 1], axis=1)[:, None]
        largest = sum(
            int((f.starts[words + 1] - f.starts[words]).max(initial=0)) for f in self.files
        )
        room = min(largest, STOP_WORD_TRACKS) + 1
        pairs = self._pairs(queries, cells, tag, room, room)
        first_observation = np.diff(pairs["feature"] * room + pairs["rank"], prepend=-1) > 0
        stopped = np.isin(pairs["feature"], pairs["feature"][pairs["rank"] == STOP_WORD_TRACKS])
        pairs = pairs.compress(first_observation & ~stopped)
        if len(pairs):
            pairs["norm"] = self._object_norms(tag)[pairs["object"]]
        return Matches(features, pairs, *self.counts(tag))

    def _pairs(
        self, queries: Records, cells: Ints, tag: str | None, count: int, room: int
    ) -> Records:
        neighbours = no_neighbours(len(queries), room)
        for file in self.files:
            file.scan(queries, cells, tag, count, neighbours)
        return pairs_of(neighbours, count, [file.table for file in self.files])

    def counts(self, tag: str | None) -> tuple[int, int]:
        """How many objects have the tag, and how many tracks they have."""
        counts = [file.table.counts(tag) for file in self.files]
        return sum(objects for objects, _ in counts), sum(tracks for _, tracks in counts)

    def _object_norms(self, tag: str | None) -> Floats:
        norms = self._norms.get(tag)
        if norms is None:
            norms = object_norms(self.files, tag)
            if len(self._norms) >= TAGS_WITH_NORMS:
                self._norms.clear()
            self._norms[tag] = norms
        return norms


def object_norms(files: Sequence[InvertedFile], tag: str | None) -> Floats:
    """For each key, the L2 norm over all words w of `n_w × ln(K / K_w)`.

    The object has n_w tracks in w. K objects have the tag, and K_w of them have a track in w.
    """
    searched = [file.table.tagged(tag) & (file.table.slots >= 0) for file in files]
    holders = np.zeros(len(files[0].starts) - 1)
    squares = np.zeros(max(map(len, searched)))
    for file, present in zip(files, searched, strict=True):
        _count_holders(*_postings_of(file), present, holders)
    object_count = max(sum(int(present.sum()) for present in searched), 1)
    idf = np.log(object_count / np.maximum(holders, 1))
    for file, present in zip(files, searched, strict=True):
        _add_squares(*_postings_of(file), present, idf, squares)
    return np.sqrt(squares)


def _postings_of(file: InvertedFile) -> tuple[Ints, Ints, Ints, Records]:
    return file.starts, file.numbers, file.table.owners, file.table.objects


@njit(cache=True, nogil=True)
def _count_holders(
    starts: Ints, numbers: Ints, owners: Ints, objects: Records, present: Mask, holders: Floats
) -> None:
    for word in range(len(holders)):
        previous = -1
        for row in range(starts[word], starts[word + 1]):
            key = posting_of(numbers[row], owners, objects) >> 32
            holders[word] += present[key] and key != previous
            previous = key


@njit(cache=True, nogil=True)
def _add_squares(
    starts: Ints,
    numbers: Ints,
    owners: Ints,
    objects: Records,
    present: Mask,
    idf: Floats,
    squares: Floats,
) -> None:
    for word in range(len(idf)):
        previous, run = -1, 0
        for row in range(starts[word], starts[word + 1]):
            key = posting_of(numbers[row], owners, objects) >> 32
            previous, run = key, run + 1 if key == previous else 1
            if present[key]:
                squares[key] += (2 * run - 1) * idf[word] * idf[word]  # n² is 1 + 3 + 5 + ...


def _axes(entries: Sequence[IndexedObject]) -> int:
    return int(entries[0][1].vectors.shape[1]) if entries else AXES
