from collections import Counter
from dataclasses import replace
from math import hypot, log

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bestfirst_common.index.simd import CODE_STEP
from bestfirst_common.index.tree import CODED_WORDS, Tree
from bestfirst_common.index.tree_index import STOP_WORD_TRACKS, Effort, TreeIndex
from bestfirst_common.index.vectors import as_rows
from bestfirst_proto.codec import AXES
from bestfirst_proto.errors import LimitError
from tests.common.index.planted import (
    by_brute_force,
    listed,
    model_of,
    query_of,
    random_entries,
    random_model,
)


@pytest.fixture(scope="module")
def entries():
    return random_entries(300)


@pytest.fixture(scope="module")
def index(entries):
    return TreeIndex.of(entries)


@pytest.fixture(scope="module")
def coded_tree(index):
    return replace(index.tree, planned_words=CODED_WORDS)


def share_found(matches, key):
    best = matches.pairs[matches.pairs["rank"] == 0]
    right = (best["object"] == key) & (best["track"] == best["feature"])
    return right.sum() / len(matches.features)


@given(st.integers(0, 999), st.integers(1, 9), st.sampled_from([1, 2, 128]))
def test_one_word_gives_exactly_the_nearest_and_their_ties(seed, count, spread):
    rng = np.random.default_rng(seed)

    def vectors(rows):
        return rng.integers(-spread, spread, (rows, AXES))

    entries = [(key, model_of(vectors(rng.integers(25))), ()) for key in (7, 2, 40)]
    query = query_of(vectors(3))
    matches = TreeIndex.exhaustive(entries).nearest(query, count)
    assert listed(matches) == by_brute_force(entries, query, count)


@pytest.mark.parametrize("tag", [None, "odd"])
def test_codes_are_searched_as_the_vectors_that_they_stand_for(entries, coded_tree, tag):
    entries = [(key, model, ["odd"] * (key % 2)) for key, model, _ in entries[:9]]
    index = replace(TreeIndex.of(entries, coded_tree), effort=Effort(4, 9999, 9999))
    (file,) = index.files
    decoded = file.decoded(np.argsort(file.postings())).reshape(9, 200, AXES)
    errors = decoded - np.array([model.vectors for _, model, _ in entries])
    assert np.median(abs(errors)) <= CODE_STEP / 4 + 1
    searched = [
        (key, replace(model, vectors=vectors), tags)
        for (key, model, tags), vectors in zip(entries, decoded, strict=True)
        if key != 5 and (tags or not tag)
    ]
    query = query_of(entries[4][1].vectors[:20], noise=7)
    assert listed(index.without([5]).nearest(query, 8, tag)) == by_brute_force(searched, query, 8)


def test_a_coded_track_takes_16_bytes_and_keeps_its_keypoint(entries, coded_tree):
    index, model = TreeIndex.of(entries[:9], coded_tree), entries[4][1]
    (file,) = index.files
    assert file.vectors.nbytes + file.numbers.nbytes + file.table.keypoints.nbytes == 16 * 1800
    pairs = index.nearest(query_of(model.vectors), 1).pairs
    assert pairs[["object", "track"]].tolist() == [(5, track) for track in range(200)]
    np.testing.assert_allclose(pairs["keypoint"][:, :2], model.keypoints[:, :2], atol=5e-4)
    np.testing.assert_allclose(pairs["keypoint"][:, 2], model.keypoints[:, 2], rtol=0.07)
    np.testing.assert_allclose(pairs["keypoint"][:, 3], model.keypoints[:, 3], atol=0.05)


def test_noisy_features_find_their_tracks(entries, index):
    matches = index.nearest(query_of(entries[41][1].vectors, noise=7), 16)
    assert share_found(matches, 42) > 0.95
    assert (matches.object_count, matches.track_count) == (300, 60_000)


def test_a_match_carries_every_observation_of_its_track():
    model = replace(
        random_model(1, tracks=4),
        positions=np.array([[1, 2, 3], [np.nan] * 3, [4, 5, 6], [np.nan] * 3], np.float32),
        components=np.array([0, -1, 1, -1], np.int8),
        tracks=np.array([0, 0, 0, 1, 1, 2, 3], np.int32),
        views=np.array([0, 1, 2, 0, 2, 1, 2], np.uint8),
        keypoints=random_model(2, tracks=7).keypoints,
        extents=np.array([[1, 0.5], [0.75, 1], [1, 1]], np.float32),
    )
    index = TreeIndex.of([(3, random_model(9), ()), (5, model, ())])
    pairs = index.nearest(query_of(model.vectors), 1).pairs
    assert pairs[["object", "object_tracks"]].tolist() == [(5, 4)] * 7
    assert pairs["track"].tolist() == pairs["feature"].tolist() == model.tracks.tolist()
    assert pairs["view"].tolist() == model.views.tolist()
    assert pairs["component"].tolist() == model.components[model.tracks].tolist()
    np.testing.assert_array_equal(pairs["position"], model.positions[model.tracks])
    np.testing.assert_array_equal(pairs["extent"], model.extents[model.views])
    np.testing.assert_allclose(pairs["keypoint"], model.keypoints, atol=1e-4)


def test_matches_do_not_depend_on_the_batch(entries, index):
    query = query_of(entries[3][1].vectors[:20], noise=7)
    one_by_one = [
        (row, *match[1:])
        for row in range(20)
        for match in listed(index.nearest(query[row : row + 1], 8))
    ]
    assert one_by_one == listed(index.nearest(query, 8))


@pytest.mark.parametrize("tag", [None, "odd"])
def test_matches_do_not_depend_on_history(entries, index, tag):
    entries = [(key, model, ["odd"] * (key % 2)) for key, model, _ in entries[:90]]
    grown = TreeIndex(index.tree)
    for component, gone in (
        (entries[50:], []),
        (entries[:9], [60, 61]),
        (entries[9:50], [1, 88, 999]),
    ):
        grown = grown.without(gone).plus(TreeIndex.of(component, index.tree).files[0])
    at_once = TreeIndex.of([e for e in entries if e[0] not in (60, 61, 1, 88)], index.tree)
    query = query_of(np.concatenate([entries[k][1].vectors[:20] for k in (0, 4, 60)]), noise=7)
    for search in (lambda i: i.nearest(query, 16, tag), lambda i: i.same_word(query, tag)):
        assert search(grown).pairs.tobytes() == search(at_once).pairs.tobytes()
        assert search(grown).track_count == search(at_once).track_count > 0


def test_an_update_leaves_the_old_snapshot_alone(entries, index):
    query = query_of(entries[0][1].vectors)
    after = index.without([1])
    assert share_found(index.nearest(query, 4), 1) > 0.95
    assert 1 not in after.nearest(query, 4).pairs["object"]
    assert (index.object_count, after.object_count) == (300, 299)


def test_a_rare_tag_is_searched_exactly(entries, index):
    tagged = [(key, model, ["rare"] * (key in (5, 250))) for key, model, _ in entries]
    query = query_of(entries[99][1].vectors[:10], noise=7)
    matches = TreeIndex.of(tagged, index.tree).nearest(query, 16, "rare")
    assert listed(matches) == by_brute_force([tagged[4], tagged[249]], query, 16)
    assert (matches.object_count, matches.track_count) == (2, 400)


@pytest.mark.parametrize("every", [2, 10, 40])
def test_any_tag_keeps_its_recall_and_its_number_of_neighbours(entries, index, every):
    tagged = [(key, model, ["t"] * (key % every == 0)) for key, model, _ in entries]
    query = query_of(entries[39][1].vectors, noise=7)
    matches = TreeIndex.of(tagged, index.tree).nearest(query, 16, "t")
    assert share_found(matches, 40) > 0.95
    assert not (matches.pairs["object"] % every).any()
    assert np.bincount(matches.pairs["feature"]).min() >= 16


def test_an_unknown_tag_has_no_objects(entries, index):
    query = query_of(entries[0][1].vectors)
    for matches in (index.nearest(query, 4, "none"), index.same_word(query, "none")):
        assert (len(matches.pairs), matches.object_count) == (0, 0)


@pytest.mark.parametrize("tracks", [[], [0], [0, 0], [1], [0, 3], [500]])
def test_tiny_catalogs(tracks):
    index = TreeIndex.of([(key, random_model(key, count), ()) for key, count in enumerate(tracks)])
    query = query_of(random_model(7, 5).vectors)
    matches = index.nearest(query, 16)
    assert matches.object_count == len(tracks)
    assert (matches.pairs["rank"] < 16).sum() == 5 * min(sum(tracks), 16)
    assert bool(len(index.same_word(query).pairs)) == bool(sum(tracks))
    assert len(index.nearest(query[:0], 16).pairs) == len(index.same_word(query[:0]).pairs) == 0


@pytest.mark.parametrize("copies", [20, 200])
def test_copies_of_one_object_all_tie_and_hide_nothing(entries, copies):
    cover = random_model(1000)
    index = TreeIndex.of(entries[:50] + [(1000 + copy, cover, ()) for copy in range(copies)])
    assert share_found(index.nearest(query_of(entries[9][1].vectors, noise=7), 16), 10) > 0.95
    pairs = index.nearest(query_of(cover.vectors[:1], noise=3), 16).pairs
    assert pairs["object"].tolist() == list(range(1000, 1000 + min(copies, 64)))


def test_same_word_by_hand():
    a, b, c = centres = np.eye(3, AXES, dtype=np.int8) * 100
    tree = Tree.of(as_rows(np.vstack([a * 0, centres])), np.array([3, 0, 0, 0]), 3)
    models = [model_of([a, a, b]), model_of([b, c]), model_of([b]), model_of([c])]
    index = TreeIndex.of([(key, model, ()) for key, model in enumerate(models)], tree)
    pairs = index.same_word(query_of(np.array([b, a]))).pairs
    assert tree.words(as_rows(np.array([b, a]))).tolist() == [1, 0]
    assert pairs[["feature", "object"]].tolist() == [(0, 0), (0, 1), (0, 2), (1, 0), (1, 0)]
    first = hypot(2 * log(4), log(4 / 3))
    assert pairs["norm"] == pytest.approx(
        [first, hypot(log(4 / 3), log(2)), log(4 / 3), first, first]
    )


def test_a_stop_word_has_no_matches():
    common, usual = random_model(1, 2).vectors
    model = model_of([common] * (STOP_WORD_TRACKS + 1) + [usual] * STOP_WORD_TRACKS)
    tree = Tree.of(as_rows(np.array([usual * 0, common, usual])), np.array([2, 0, 0]), 2)
    pairs = (
        TreeIndex.of([(1, model, ())], tree).same_word(query_of(np.array([common, usual]))).pairs
    )
    assert Counter(pairs["feature"].tolist()) == {1: STOP_WORD_TRACKS}


def test_more_tracks_than_a_row_can_number_are_refused(entries, monkeypatch):
    monkeypatch.setattr("bestfirst_common.index.inverted_file.MAX_TRACKS", 599)
    assert TreeIndex.of(entries[:2]).counts(None)[0] == 2
    with pytest.raises(LimitError, match="this catalog has 600"):
        TreeIndex.of(entries[:3])
