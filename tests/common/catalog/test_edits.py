from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from bestfirst import Catalog, NotFoundError, PhotoError, RequestError
from bestfirst_common.catalog.edits import Edit
from bestfirst_common.catalog.entries import Source
from bestfirst_proto.errors import ConflictError
from tests.support.pictures import picture
from tests.support.postgres import location, postgres_server  # noqa: F401


@pytest.fixture
def catalog(location):  # noqa: F811
    with Catalog(location) as opened:
        photos = [Source(picture(seed), name) for seed, name in enumerate(["a.jpg", "b.jpg"])]
        opened.add("vase", photos, metadata={"title": "Vase", "code": 2**60 + 1}, tags=["hall"])
        yield opened


def test_a_refused_edit_changes_nothing(catalog):
    before = catalog.get("vase")
    digests = [view.digest for view in before.views]
    for error, edit in [
        (RequestError, {"remove_views": digests}),
        (PhotoError, {"remove_views": digests[:1], "photos": [Source(b"not a photo")]}),
        (ConflictError, {"expected": {"title": "Jug"}, "photos": [Source(picture(5))]}),
        (RequestError, {"add_tags": ["\n\0"]}),
    ]:
        with pytest.raises(error):
            catalog.editor.edit(Edit("vase", fields={"title": "New"}, **edit))
        assert catalog.get("vase") == before
    with pytest.raises(NotFoundError):
        catalog.editor.edit(Edit("removed", [Source(picture(5))]))
    with pytest.raises(NotFoundError):
        catalog.editor.retag(["vase", "removed"], ["loans"], ["hall"])
    assert catalog.list() == [before]


def test_a_photo_takes_the_name_of_one_that_goes_in_the_same_edit(catalog):
    first, second = catalog.get("vase").views
    catalog.editor.edit(Edit("vase", [Source(picture(5), "a.jpg")], remove_views=[first.digest]))
    kept, new = catalog.get("vase").views
    assert kept == second and new.name == "a.jpg" and new.digest != first.digest
    assert catalog.search(picture(0)).object is None
    assert catalog.search(picture(5)).object == "vase"


def test_the_same_change_twice_and_a_rounded_number_are_no_conflict(catalog):
    edit = Edit("vase", fields={"title": "Jug", "code": 1}, expected={"code": float(2**60 + 1)})
    assert [catalog.editor.edit(edit).status for _ in range(2)] == ["updated", "unchanged"]


def test_of_edits_at_once_one_sets_the_title_and_all_set_their_own_fields(catalog):
    def edit(name):
        catalog.editor.edit(Edit("vase", fields={name: 1}, expected={name: None}, add_tags=[name]))
        with suppress(ConflictError):
            catalog.editor.edit(Edit("vase", fields={"title": name}, expected={"title": "Vase"}))
            return name

    with ThreadPoolExecutor(4) as pool:
        [winner] = filter(None, pool.map(edit, "abcd"))
    vase = catalog.get("vase")
    assert vase.metadata == {"title": winner, "code": 2**60 + 1, **dict.fromkeys("abcd", 1)}
    assert vase.tags == (*"abcd", "hall")
