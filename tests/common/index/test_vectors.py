import numpy as np
import pytest

from bestfirst_common.index.multicurves import Multicurves
from bestfirst_common.index.tree_index import TreeIndex
from bestfirst_common.index.vectors import whole_sift_model
from bestfirst_proto.codec import AXES
from bestfirst_proto.features import Features
from tests.common.index.planted import query_of


@pytest.mark.parametrize("build", [TreeIndex.of, TreeIndex.exhaustive, Multicurves.of])
def test_distances_are_those_of_the_descriptors(build):
    descriptors = np.random.default_rng(0).integers(0, 256, (300, 128), np.uint8)
    descriptors[7, :2] = 0, 130
    features = Features.of_one_photo(np.full((300, 4), 0.5, np.float32), descriptors)
    index = build([(1, whole_sift_model(features, (640, 480)), ())])
    wanted = descriptors[7:8].copy()
    wanted[0, :2] = 12, 125
    (pair,) = index.nearest(query_of(np.zeros((1, AXES)), descriptors=wanted), 1).pairs
    assert (pair["track"], pair["distance"], pair["extent"].tolist()) == (7, 13, [1, 0.75])
    with pytest.raises(ValueError, match="`sift` encoding"):
        index.nearest(query_of(np.zeros((1, AXES))), 1)
