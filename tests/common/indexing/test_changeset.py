"""Features of another extractor or codec never reach an index."""

import pytest

from bestfirst import Catalog, CatalogError
from bestfirst_common.catalog import schema
from bestfirst_common.catalog.records import encode_model
from tests.common.index.planted import random_model
from tests.common.indexing.followed import vocabulary_row
from tests.support.catalogs import contents
from tests.support.pictures import picture


@pytest.fixture
def catalog(tmp_path):
    with Catalog(tmp_path) as opened:
        for seed in range(3):
            opened.add(str(seed), picture(seed), metadata={"seed": seed}, tags=["hall"])
        yield opened


def make_by_another_release(catalog, column, step):
    values = {"data": encode_model(random_model(7)), column: schema.models.c[column] + step}
    with catalog._database.locked() as connection:
        connection.execute(
            schema.models.update().where(schema.models.c.object == "1").values(values)
        )


@pytest.mark.parametrize("is_running", [False, True])
@pytest.mark.parametrize("column", ["extractor", "codec"])
def test_earlier_features_are_extracted_again(catalog, tmp_path, column, is_running):
    if is_running:
        catalog.search(picture(0))
    catalog.edit("1", tags=["store"])
    before = contents(tmp_path)
    make_by_another_release(catalog, column, -1)
    assert catalog.search(picture(1)).object == "1"
    assert contents(tmp_path) == before


@pytest.mark.parametrize("column", ["extractor", "codec"])
def test_later_features_are_refused(catalog, column):
    make_by_another_release(catalog, column, +1)
    with pytest.raises(CatalogError, match="later release: upgrade"):
        catalog.search(picture(0))


def test_a_vocabulary_of_an_earlier_codec_is_trained_again(catalog):
    before = vocabulary_row(catalog._database)
    with catalog._database.locked() as connection:
        connection.execute(schema.vocabulary.update().values(codec=0, tree=b"of other vectors"))
    assert catalog.search(picture(1)).object == "1"
    after = vocabulary_row(catalog._database)
    assert (after.codec, after.generation) == (before.codec, before.generation + 1)
