from contextlib import closing
from dataclasses import replace

import pytest
from sqlalchemy import func, select

from bestfirst import Catalog, NotFoundError, Update
from bestfirst_common.catalog.schema import missed_photos
from bestfirst_common.review import misses
from bestfirst_proto.scope import WHOLE, Scope
from bestfirst_proto.updates import Ranked
from tests.support.pictures import picture
from tests.support.postgres import location, postgres_server  # noqa: F401

MISSED = Update(query_id="q", verdict="no_match", ranking=[Ranked("gone", 2), Ranked("vase", 1)])


@pytest.fixture
def database(location):  # noqa: F811
    with closing(Catalog(location)) as catalog:
        catalog.add("vase", picture(1), metadata={"title": "A vase"})
        yield catalog.database


def kept(database, scope=WHOLE, before=None, limit=100):
    with database.reading() as connection:
        page = misses.read_page(connection, scope, before, limit)
        return page, [misses.read_jpeg(connection, scope, one.id) for one in page.misses]


def count_stored(database):
    with database.reading() as connection:
        return connection.scalar(select(func.count()).select_from(missed_photos))


def test_each_photo_is_kept_once_and_paged_from_the_newest(database):
    for jpeg in (b"a", b"b", b"c", b"a"):
        misses.keep(database, jpeg, MISSED, None, 1)
    page, jpegs = kept(database, limit=2)
    assert (jpegs, page.total) == ([b"a", b"c"], 3)
    assert [(one.id, one.title) for one in page.misses[0].candidates] == [("vase", "A vase")]
    last, jpegs = kept(database, before=page.next)
    assert (jpegs, last.next) == ([b"b"], None)


def test_an_ambiguous_photo_stands_beside_its_ties_first(database, location):  # noqa: F811
    with Catalog(location) as catalog:
        catalog.add("jug", picture(2))
    misses.keep(database, b"a", replace(MISSED, verdict="ambiguous", ties=["jug"]), None, 1)
    [miss] = kept(database)[0].misses
    assert (miss.verdict, [one.id for one in miss.candidates]) == ("ambiguous", ["jug", "vase"])


@pytest.mark.parametrize("cap", ["MAX_PHOTOS", "MAX_BYTES"])
def test_a_flood_on_one_tag_pushes_out_only_its_own(database, monkeypatch, cap):
    monkeypatch.setattr(misses, cap, 4)
    misses.keep(database, b"q", MISSED, "quiet", 1)
    for number in range(9):
        misses.keep(database, b"%d" % number, MISSED, "busy", 1)
    assert kept(database)[1] == [b"8", b"7", b"6", b"q"]
    assert kept(database, Scope("quiet"))[1] == [b"q"]
    assert count_stored(database) == 4


def test_an_expired_photo_is_not_shown_and_is_wiped(database, tmp_path):
    misses.keep(database, b"a fresh photo", MISSED, None, 1)
    misses.keep(database, b"an expired photo", MISSED, None, 0)
    assert kept(database)[1] == [b"a fresh photo"]
    misses.wipe_expired(database)
    assert count_stored(database) == 1
    assert not any(b"an expired" in file.read_bytes() for file in tmp_path.rglob("*.sqlite*"))


def test_a_photo_is_discarded_only_from_within_its_tag(database):
    misses.keep(database, b"a", MISSED, "hall", 1)
    [miss] = kept(database)[0].misses
    misses.discard(database, Scope("shop"), miss.id)
    assert count_stored(database) == 1
    misses.discard(database, Scope("hall"), miss.id)
    with pytest.raises(NotFoundError), database.reading() as connection:
        misses.read_jpeg(connection, WHOLE, miss.id)
