from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from bestfirst_common.index.multicurves import Multicurves, hilbert_keys
from tests.common.index.planted import by_brute_force, listed, query_of, random_entries


def test_probing_whole_lists_is_exact_and_repeats_no_track():
    entries = random_entries(5)
    query = query_of(entries[2][1].vectors[:10], noise=7)
    matches = replace(Multicurves.of(entries), probe_depth=1000).nearest(query, 8)
    assert listed(matches) == by_brute_force(entries, query, 8)


def test_a_shallow_probe_finds_most_near_tracks():
    entries = random_entries(100)
    index = replace(Multicurves.of(entries), probe_depth=64)
    pairs = index.nearest(query_of(entries[41][1].vectors, noise=2), 1).pairs
    assert ((pairs["object"] == 42) & (pairs["track"] == pairs["feature"])).mean() > 0.8
    assert index.object_count == 100


@pytest.mark.parametrize(("tag", "objects"), [("rare", 1), ("unknown", 0)])
def test_a_tag_limits_before_ranking(tag, objects):
    entries = [(key, model, ["rare"] * (key == 1)) for key, model, _ in random_entries(30)]
    query = query_of(entries[9][1].vectors[:5])
    matches = Multicurves.of(entries).nearest(query, 4, tag)
    assert listed(matches) == by_brute_force(entries[:objects], query, 4)
    assert matches.object_count == objects


def test_no_tracks():
    query = query_of(random_entries(1)[0][1].vectors)
    assert len(Multicurves.of(random_entries(2, tracks=0)).nearest(query, 4).pairs) == 0


@pytest.mark.parametrize(("axes", "bits"), [(1, 4), (2, 1), (2, 5), (3, 3), (6, 2)])
def test_the_curve_visits_every_cell_once_by_single_steps(axes, bits):
    cells = np.array(list(product(range(2**bits), repeat=axes)), np.uint8)
    keys = hilbert_keys(cells, bits)
    assert sorted(keys.tolist()) == list(range(len(cells)))
    steps = np.diff(cells[keys.argsort()].astype(int), axis=0)
    assert (np.abs(steps).sum(axis=1) == 1).all()
