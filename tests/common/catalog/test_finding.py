import unicodedata

import pytest

from bestfirst import Catalog, LimitError
from bestfirst_proto.scope import Scope
from tests.support.commands import lines, run
from tests.support.pictures import picture
from tests.support.postgres import location, postgres_server  # noqa: F401

OBJECTS = {
    "1987.12": {"title": "Crème brûlée dish", "maker": ["Søren", {"town": "Łódź"}], "year": 1904},
    "A_1": {"note": "a/b", "value": "secret", "title": "Straße, 100% wool", "Note": "c"},
    "AB1": {"title": "ΟΔΟΣ 青花瓷", "note": "potter\u2019s mark\0\\", "sold": None},
}
FOUND = {
    "87.1": ["1987.12"],
    "CREME brulee": ["1987.12"],
    unicodedata.normalize("NFD", "dish crème"): ["1987.12"],
    "soren lodz 190": ["1987.12"],
    "strasse": ["A_1"],
    "a_": ["A_1"],
    "%": ["A_1"],
    "/": ["A_1"],
    "\\": ["AB1"],
    "οδός": ["AB1"],
    "花": ["AB1"],
    "potter's": ["AB1"],
    "1": [*sorted(OBJECTS)],
    " \0": [*sorted(OBJECTS)],
    "title": [],
    "none": [],
    "dish wool": [],
}


@pytest.fixture
def catalog(location):  # noqa: F811
    with Catalog(location) as opened:
        for seed, (id, metadata) in enumerate(OBJECTS.items()):
            opened.add(id, picture(seed), metadata=metadata, tags=["hall"] * bool(seed))
        yield opened


def ids(catalog, **options):
    return [one.id for one in catalog.list(**options)]


def test_any_part_of_an_id_or_a_value_is_found(catalog):
    assert {words: ids(catalog, find=words) for words in FOUND} == FOUND
    assert [catalog.count(find=words) for words in FOUND] == [*map(len, FOUND.values())]
    with pytest.raises(LimitError):
        catalog.list(find="a " * 17)


@pytest.mark.parametrize("scope", [Scope(), Scope(fields=("note",))])
def test_words_go_with_tags_and_pages(catalog, scope):
    part = catalog.within(scope)
    assert ids(part, find="1", tag="hall") == ["AB1", "A_1"]
    assert ids(part, find="1", after="1987.12", limit=1) == ["AB1"]
    assert part.count(find="1", tag="hall") == 2
    assert ids(part, find="secret") == ([] if scope.fields else ["A_1"])
    assert ids(part, find="mark ab 花") == ["AB1"]


def test_finding_follows_changes(catalog, location):  # noqa: F811
    catalog.edit("AB1", metadata={"title": "Woollen"})
    catalog.remove("A_1")
    assert ids(catalog, find="花") == []
    listed = run("list", "--find", "WOOL", "--json", "--catalog", location)
    assert [one["id"] for one in lines(listed)] == ["AB1"]
    assert "No object has the text 'x'" in run("list", "--find", "x", "--catalog", location).stderr
