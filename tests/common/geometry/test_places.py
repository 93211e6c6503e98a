from dataclasses import replace

import numpy as np
import pytest

from bestfirst_common.geometry.places import regions_of
from tests.common.geometry.scenes import (
    SQUARE,
    index_of,
    mapped,
    ranking_of,
    seen,
    shuffled,
    similarity,
    view,
)


@pytest.mark.parametrize("size", [(4000, 3000), (601, 599), (9000, 40), (3, 5000)])
@pytest.mark.parametrize("level", [1, 2, 3])
def test_regions_cover_the_photo_and_stay_within_it(size, level):
    is_covered = np.zeros(size, bool)
    for left, top, right, bottom in regions_of(size, level):
        assert 0 <= left < right <= size[0]
        assert 0 <= top < bottom <= size[1]
        is_covered[left:right, top:bottom] = True
    assert is_covered.all()


def test_copies_that_touch_are_counted_one_by_one():
    centres = [(0.2, 0.5), (0.5, 0.5), (0.8, 0.5), (0.5, 0.8)]
    copies = [seen(view(1)[:100], similarity(0.3, centre=c), seed=n) for n, c in enumerate(centres)]
    index = index_of(view(0), view(1), view(2))
    found = ranking_of(index, shuffled(*copies), replace(SQUARE, find_all=True)).detections
    assert [one.object for one in found] == [1] * 4
    middles = [mapped(one.query_from_view, [[0.5, 0.5]])[0].round(1).tolist() for one in found]
    assert middles[0] == [0.5, 0.5]
    assert sorted(map(tuple, middles)) == sorted(centres)
