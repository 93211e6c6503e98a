from itertools import product

import numpy as np
import pytest

from bestfirst_common.index.multicurves import hilbert_keys


@pytest.mark.parametrize(("axes", "bits"), [(1, 4), (2, 1), (2, 5), (3, 3), (6, 2)])
def test_the_curve_visits_every_cell_once_by_single_steps(axes, bits):
    cells = np.array(list(product(range(2**bits), repeat=axes)), np.uint8)
    keys = hilbert_keys(cells, bits)
    assert sorted(keys.tolist()) == list(range(len(cells)))
    steps = np.diff(cells[keys.argsort()].astype(int), axis=0)
    assert (np.abs(steps).sum(axis=1) == 1).all()
