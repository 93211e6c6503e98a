import numpy as np

from bestfirst_common.geometry.comparator import compare
from tests.support.pictures import picture
from training.comparator.pairs import make_pair


def test_the_shipped_comparator_finds_the_cells_that_were_altered():
    random, images = np.random.default_rng(0), [picture(seed) for seed in range(6)]
    pairs = [make_pair(images, random) for _ in range(80)]
    found = np.array([compare(pixels, cells).differences for pixels, cells, _ in pairs])
    altered = np.array([differences for *_, differences in pairs])
    assert (found[altered == 1][:, None] > found[altered == 0]).mean() > 0.8
