import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from bestfirst import CatalogError
from bestfirst_common.catalog.database import Database, change_of
from bestfirst_common.catalog.location import MissingCatalogError
from bestfirst_common.catalog.migrations import FORMAT
from bestfirst_common.catalog.schema import catalog
from tests.support.postgres import PASSWORD, location, postgres_server  # noqa: F401
from tests.support.processes import free_port


def test_many_that_create_a_catalog_at_once_share_one(location):  # noqa: F811
    def create(_):
        with closing(Database(location, create=True)) as database:
            return database.identity

    with pytest.raises(MissingCatalogError):
        Database(location)
    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(create, range(6)))) == 1


def test_changes_commit_in_the_order_of_their_numbers(location):  # noqa: F811
    def write(_):
        with database.writing() as connection:
            # What is committed while a writer works is exactly what came before it.
            return database.change(), change_of(connection)

    with closing(Database(location, create=True)) as database, ThreadPoolExecutor(4) as pool:
        before, after = zip(*sorted(pool.map(write, range(24))), strict=True)
        assert (*before, database.change()) == (0, *after)
        assert list(after) == sorted(set(after))


def test_a_reader_keeps_its_snapshot_and_a_failed_writer_leaves_nothing(location):  # noqa: F811
    with closing(Database(location, create=True)) as database:
        with database.reading() as reader:
            assert change_of(reader) == 0
            with database.writing() as writer:
                change = change_of(writer)
            assert change_of(reader) == 0
        with pytest.raises(KeyError), database.writing():
            raise KeyError
        with database.locked():
            pass
        assert database.change() == change


def test_a_newer_format_is_refused_untouched(tmp_path):
    with closing(Database(tmp_path, create=True)) as database, database.locked() as connection:
        connection.execute(catalog.update().values(format=FORMAT + 1))
        connection.exec_driver_sql("ALTER TABLE catalog DROP COLUMN identity")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(CatalogError, match=rf"format {FORMAT + 1}.*upgrade"):
        Database(tmp_path, create=True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_what_is_no_catalog_is_left_alone(tmp_path):
    (tmp_path / "catalog.sqlite").write_text("Not a database. " * 100)
    for place in (tmp_path, tmp_path / "catalog.sqlite"):
        with pytest.raises(CatalogError, match="Cannot"):
            Database(place, create=True)
    assert (tmp_path / "catalog.sqlite").read_text() == "Not a database. " * 100


@pytest.mark.parametrize(
    "form",
    [
        "postgresql://me:secret@{server}/db",
        "postgres://me@{server}/db?password=secret",
        "postgresql://me:my@secret@{server}/db",
        "postgresql://me:my@secret?x@{server}/db",
        "postgresql://me:secret/db",
        "postgresql:/me:secret@{server}/db",
        "postgresql//me:secret@{server}/db",
        "me:secret@{server}/db",
        "mysql://me:secret@{server}/db",
        "host=127.0.0.1 password=secret",
    ],
)
def test_no_message_shows_a_password(form, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(CatalogError) as raised:
        Database(form.format(server=f"127.0.0.1:{free_port()}"), create=True)
    assert "secret" not in "".join(traceback.format_exception(raised.value))
    assert not list(tmp_path.iterdir())


@pytest.mark.cluster
def test_a_wrong_password_is_named_but_not_shown(postgres_server):  # noqa: F811
    with pytest.raises(CatalogError, match="password authentication failed") as raised:
        Database(postgres_server.replace(PASSWORD, "secret"))
    assert "secret" not in str(raised.value)
