import shutil
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from sqlalchemy import MetaData, create_engine, inspect

from bestfirst import Catalog, Entry
from bestfirst_common.catalog.database import Database
from bestfirst_common.catalog.location import Location
from bestfirst_common.catalog.migrations import FORMAT
from tests.common.catalog.test_format_1 import FIXTURE
from tests.support.pictures import picture
from tests.support.postgres import another_database, location, postgres_server  # noqa: F401


@contextmanager
def connected(place):
    """Without `Database`, which would migrate it."""
    engine = create_engine(Location.parse(place).url)
    with engine.begin() as connection:
        tables = MetaData()
        tables.reflect(connection)
        yield connection, tables.tables
    engine.dispose()


def rows_of(place):
    with connected(place) as (connection, tables):
        return {
            name: [dict(row) for row in connection.execute(table.select()).mappings()]
            for name, table in tables.items()
        }


def layout_of(place):
    with connected(place) as (connection, tables):
        seen = inspect(connection)
        parts = seen.get_columns, seen.get_indexes, seen.get_unique_constraints
        return {
            name: [seen.get_pk_constraint(name), *(sorted(map(repr, get(name))) for get in parts)]
            for name in tables
        }


@pytest.fixture
def old(location, tmp_path):  # noqa: F811
    """The format 1 catalog, in each kind of database."""
    folder = shutil.copytree(FIXTURE, tmp_path / "catalog")
    if "://" in location:
        with connected(location) as (connection, _):
            connection.exec_driver_sql((FIXTURE / "postgres.sql").read_text())
        with connected(location) as (connection, tables):
            for name, rows in rows_of(folder).items():
                connection.execute(tables[name].insert(), rows)
    return location


def test_a_migrated_catalog_has_a_new_ones_tables_and_all_its_rows(old, tmp_path):
    new = another_database(old) if "://" in old else tmp_path / "new"
    Database(new, create=True).close()
    before = rows_of(old)
    assert layout_of(old) != layout_of(new)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: Database(old).close(), range(4)))
    assert layout_of(old) == layout_of(new)
    after, before["catalog"][0]["format"] = rows_of(old), FORMAT
    for name, rows in before.items():
        assert [{column: row[column] for column in rows[0]} for row in after[name]] == rows
    with Catalog(old) as catalog:
        assert catalog.search(FIXTURE / "box.jpg").object == "007"


def back_to_format_3(place):
    with connected(place) as (connection, _):
        connection.exec_driver_sql("ALTER TABLE objects DROP COLUMN imports")
        connection.exec_driver_sql("DROP INDEX ix_tombstones_id")
        connection.exec_driver_sql("UPDATE catalog SET format = 3")


def back_to_format_2(place):
    back_to_format_3(place)
    with connected(place) as (connection, _):
        connection.exec_driver_sql("ALTER TABLE views DROP COLUMN outline")
        connection.exec_driver_sql("UPDATE catalog SET format = 2")


def test_a_format_2_catalog_can_be_given_outlines(location):  # noqa: F811
    with Catalog(location) as catalog:
        catalog.add("vase", picture(1))
    layout = layout_of(location)
    back_to_format_2(location)
    with Catalog(location) as catalog:
        assert catalog.set_outline("vase", 0, [(0, 0), (200, 0), (0, 150)]).status == "updated"
    assert layout_of(location) == layout


def test_a_format_3_catalog_names_what_its_first_import_overwrites(location):  # noqa: F811
    entry = Entry("vase", fields={"title": "Vaze"}, is_import=True)
    with Catalog(location) as catalog:
        catalog.add("vase", picture(1), metadata={"title": "Edited before"})
    layout = layout_of(location)
    back_to_format_3(location)
    with Catalog(location) as catalog:
        [first] = catalog.add_many([entry])
        catalog.edit("vase", metadata={"title": "Vase"})
        [second] = catalog.add_many([entry])
    assert "Edited before" in first.warnings[0]
    assert (second.status, second.kept) == ("unchanged", ["title"])
    assert layout_of(location) == layout


DIE_AFTER = """
import os, sys, sqlalchemy
from bestfirst_common.catalog.database import Database

@sqlalchemy.event.listens_for(sqlalchemy.Engine, "after_cursor_execute")
def die(connection, cursor, statement, *_):
    if statement.startswith(sys.argv[2]):
        os.kill(os.getpid(), 9)
Database(sys.argv[1])
"""


@pytest.mark.parametrize("statement", ["ALTER TABLE", "UPDATE catalog SET format"])
def test_a_migration_that_is_killed_changes_nothing(old, statement):
    before = layout_of(old), rows_of(old)
    killed = subprocess.run([sys.executable, "-c", DIE_AFTER, old, statement])
    assert killed.returncode == -signal.SIGKILL
    assert (layout_of(old), rows_of(old)) == before
    with Catalog(old) as catalog:
        assert catalog.count() == 2


def test_a_copy_is_kept_but_no_removed_photo_stays_in_it(tmp_path):
    folder = shutil.copytree(FIXTURE, tmp_path / "catalog")
    (folder / "catalog.sqlite").chmod(0o600)
    (folder / "catalog.sqlite.draft").write_text("left by a migration that was killed")
    before, copy = rows_of(folder), folder / "catalog.sqlite.format-1"
    with Catalog(folder) as catalog:
        assert rows_of(f"sqlite:///{copy}") == before
        assert copy.stat().st_mode & 0o777 == 0o600
        piece = catalog.photo("E.12/3")[2000:2032]
        assert piece in copy.read_bytes()
        catalog.remove("E.12/3")
    assert not any(piece in path.read_bytes() for path in folder.glob("catalog.*"))
    (tmp_path / "back").mkdir()
    Path.rename(copy, tmp_path / "back" / "catalog.sqlite")
    with Catalog(tmp_path / "back") as catalog:
        assert [one.id for one in catalog.list()] == ["007"]
        assert catalog.search(FIXTURE / "box.jpg").object == "007"


def test_a_copy_of_format_2_keeps_no_visitors_photo_and_no_removed_text(tmp_path):
    with Catalog(tmp_path) as catalog:
        catalog.add("vase", picture(1), metadata={"title": "unmistakable"})
    with connected(tmp_path) as (connection, tables):
        connection.execute(tables["missed_photos"].insert(), {"miss": "a", "jpeg": b"a visitor"})
    back_to_format_2(tmp_path)
    with Catalog(tmp_path) as catalog:
        copy = tmp_path / "catalog.sqlite.format-2"
        assert b"a visitor" not in copy.read_bytes() and b"unmistakable" in copy.read_bytes()
        assert len(rows_of(tmp_path)["missed_photos"]) == 1
        catalog.remove("vase")
    assert b"unmistakable" not in copy.read_bytes()


def test_an_old_backup_that_is_restored_under_an_open_catalog_is_migrated(tmp_path):
    backup = shutil.copy(FIXTURE / "catalog.sqlite", tmp_path / "backup")
    with Catalog(tmp_path / "catalog") as catalog:
        catalog.add("vase", picture(1))
        assert catalog.search(picture(1)).object == "vase"
        file = tmp_path / "catalog" / "catalog.sqlite"
        with closing(sqlite3.connect(backup)) as old, closing(sqlite3.connect(file)) as new:
            old.backup(new)
        assert catalog.search(FIXTURE / "box.jpg").object == "007"
