"""format_1/ holds a catalog, its cache and an export as 0.1.0 has them. Never write it again."""

import shutil
from pathlib import Path

import pytest

from bestfirst import Catalog
from bestfirst_common.catalog.records import decode_model, encode_model
from bestfirst_common.importing.gathering import gather
from tests.support.catalogs import contents
from tests.support.pictures import picture

FIXTURE = Path(__file__).with_name("format_1")


@pytest.fixture
def catalog(tmp_path):
    with Catalog(shutil.copytree(FIXTURE, tmp_path / "old"), create=False) as opened:
        yield opened


def described(catalog):
    return [(o.id, o.metadata, o.tags, [view.name for view in o.views]) for o in catalog.list()]


def test_it_opens_with_all_that_it_held(catalog):
    assert described(catalog) == [
        ("007", {"title": "Boîte", "rooms": [4, 5]}, ("hall",), ["front.jpg", "left.jpg"]),
        ("E.12/3", {}, (), ["front.jpg"]),
    ]
    assert catalog.get("007").points > 50
    assert [one.id for one in catalog.list(find="boite")] == ["007"]


def test_its_objects_are_found_before_and_after_changes(catalog):
    box, poster = FIXTURE / "box.jpg", FIXTURE / "poster.jpg"
    assert [catalog.search(photo).object for photo in (box, poster)] == ["007", "E.12/3"]
    catalog.add("new", picture(1))
    catalog.remove_view("007", "front.jpg")
    catalog.remove("E.12/3")
    found = [catalog.search(photo).object for photo in (box, poster, picture(1))]
    assert found == ["007", None, "new"]


def test_its_export_is_read_back(catalog, tmp_path):
    with Catalog(tmp_path / "new") as new:
        list(new.add_many(gather([FIXTURE / "export"]).entries))
        assert described(new) == described(catalog)[1:]
        assert new.get("E.12/3").views == catalog.get("E.12/3").views


def test_its_models_are_written_again_as_the_same_bytes(catalog, tmp_path):
    stored = [data for _, _, data in contents(tmp_path / "old").values()]
    assert [encode_model(decode_model(data)) for data in stored] == stored
