import numpy as np
import pytest

from bestfirst_common.index.training import train_tree
from bestfirst_common.index.tree import Tree
from bestfirst_common.index.vectors import as_rows
from bestfirst_proto.codec import AXES
from tests.common.index.planted import random_model

VECTORS = random_model(0, 4000).vectors


@pytest.fixture(scope="module")
def tree():
    return train_tree([VECTORS], track_count=len(VECTORS), axes=AXES)


def test_words_are_about_as_many_as_planned_and_evenly_used(tree):
    sizes = np.bincount(tree.words(as_rows(VECTORS)), minlength=tree.word_count)
    assert 400 <= tree.word_count == len(sizes) <= 700
    assert sizes.max() <= 40


@pytest.mark.parametrize("copies", [1, 20])
def test_the_tree_holds_no_vector_that_it_was_trained_on(copies):
    vectors = np.tile(VECTORS[: 4000 // copies], (copies, 1))
    tree = train_tree([vectors], track_count=len(vectors), axes=AXES)
    assert tree.word_count > 25
    assert not {row.tobytes() for row in tree.centres} & {row.tobytes() for row in vectors}


def test_training_does_not_depend_on_how_the_vectors_are_split(tree):
    again = train_tree(np.split(VECTORS, [0, 7, 7, 3000]), track_count=len(VECTORS), axes=AXES)
    assert again.to_bytes() == tree.to_bytes()


def test_training_takes_fewer_or_more_vectors_than_were_counted():
    for part in (VECTORS[:0], VECTORS[:300], VECTORS):
        assert train_tree([part], track_count=1000, axes=AXES).word_count <= 200


def test_a_tree_survives_its_bytes_and_broken_ones_are_refused(tree):
    data, rows = tree.to_bytes(), as_rows(VECTORS)
    assert Tree.from_bytes(data).words(rows).tolist() == tree.words(rows).tolist()
    for broken in (b"", data[:-1], data[:12] + b"\0" + data[13:], data[:12] + b"\x09" + data[13:]):
        with pytest.raises(ValueError):
            Tree.from_bytes(broken)


def test_cells_do_not_overlap_and_stop_at_the_total(tree):
    for cells in tree.cells(as_rows(VECTORS[:50]), beam=32, cell_words=10, total_words=40):
        words = [word for first, end in cells for word in range(first, end)]
        assert 40 <= len(set(words)) == len(words) < 50
