import numpy as np
import pytest

from bestfirst_proto.arrays import product


@pytest.mark.parametrize("count", [0, 1, 8, 9, 141])
def test_blocks_of_rows_give_the_plain_product(count):
    random = np.random.default_rng(count)
    rows = random.integers(0, 9, (count, 128)).astype(np.float32)
    weights = random.integers(-9, 9, (128, 256)).astype(np.float32)
    assert np.array_equal(product(rows, weights), rows @ weights)
