"""Fails when recall or the verdict gets clearly worse on a sample of the real photos.

The bars lie a few queries from what the product reaches. benchmarks/accuracy.py has the figures.
"""

from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.photo_sets import make_model, photos_in
from bestfirst import QueryFeatures
from bestfirst_cli.evaluation.memory_catalog import Indexed

OBJECTS = 15
VIEWS = 2


@pytest.mark.parametrize(
    ("name", "least_first", "least_matched", "most_wrong"),
    [
        ("stockholm", 13, 12, 1),
        ("covers", 14, 14, 1),
        ("ukbench", 13, 12, 1),
        ("cartons", 10, 6, 1),
        ("beers", 13, 8, 5),  # several of these are labels of one brand
        ("cards", 14, 14, 1),
    ],
)
def test_known_objects_are_named_and_absent_ones_are_not(
    real_photos, name, least_first, least_matched, most_wrong
):
    # Training sees the even objects.
    folders = sorted((real_photos / name / "queries").iterdir())[1::2][:OBJECTS]
    views = [photos_in(real_photos / name / "catalog" / one.name)[:VIEWS] for one in folders]
    with ThreadPoolExecutor(2) as pool:
        models = dict(zip((one.name for one in folders), pool.map(make_model, views), strict=True))
    catalog, first, matched, wrong = Indexed.of(models), 0, 0, 0
    for folder in folders:
        query = QueryFeatures.of(photos_in(folder)[0])
        first += catalog.search(query, max_bytes=1024, early_stop=False).first == folder.name
        answer = catalog.search(query).answer
        matched += answer == folder.name
        wrong += answer not in (None, folder.name)
        wrong += catalog.without([folder.name]).search(query).answer is not None
    assert first >= least_first
    assert matched >= least_matched
    assert wrong <= most_wrong
