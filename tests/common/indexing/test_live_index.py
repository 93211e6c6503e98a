import shutil
import threading

import numpy as np
import pytest

from bestfirst_common.catalog import schema
from bestfirst_common.catalog.database import Database
from bestfirst_common.catalog.location import MissingCatalogError
from bestfirst_common.index.tree import Tree
from bestfirst_common.indexing import live_index
from bestfirst_common.indexing.changeset import Changeset
from bestfirst_common.indexing.vocabulary import keep_trained
from bestfirst_proto.errors import CatalogError
from tests.common.index.planted import random_model
from tests.common.indexing.followed import (
    add,
    answers,
    opened,
    remove,
    right_answers,
    vocabulary_row,
)
from tests.support.postgres import postgres
from tests.support.processes import wait_for


@pytest.fixture
def database(tmp_path):
    database = Database(tmp_path / "catalog", create=True)
    yield database
    database.close()


@pytest.mark.parametrize("rest", [0, 1e9])
def test_following_equals_starting_afresh_at_every_step(database, monkeypatch, rest):
    monkeypatch.setattr(live_index, "REST_FACTOR", rest)
    live, rng, present = opened(database), np.random.default_rng(1), []
    assert live.snapshot.object_count == 0
    for seed in range(45):
        add(database, [seed], tags=("red",) * (seed % 3 == 0), tracks=200 * (seed % 7 > 0))
        present.append(seed)
        if seed % 4 == 3:
            remove(database, [present.pop(rng.integers(len(present)))])
        keep_trained(database)
        live.refresh()
        assert answers(live.snapshot) == right_answers(database)
        assert (live.snapshot.change, live.snapshot.object_count) == (
            database.change(),
            len(present),
        )
        assert len(live.snapshot.files) <= 5
    assert answers(opened(database).snapshot) == right_answers(database)
    remove(database, present)
    live.refresh()
    assert live.snapshot.object_count == 0


def test_an_idle_refresh_keeps_the_snapshot_and_a_small_change_keeps_the_first_file(database):
    add(database, range(40))
    keep_trained(database)
    live = opened(database)
    before = live.snapshot
    live.refresh()
    assert live.snapshot is before
    add(database, [40])
    remove(database, [3])
    live.refresh()
    assert live.snapshot.files[0].vectors is before.files[0].vectors
    assert answers(live.snapshot) == right_answers(database) != answers(before)


def test_changes_take_effect_while_a_new_vocabulary_is_being_indexed(database, monkeypatch):
    add(database, range(3))
    keep_trained(database)
    live = opened(database)
    old_tree = live.snapshot.tree
    add(database, range(3, 20))
    keep_trained(database)
    rebuilding, may_finish, words = threading.Event(), threading.Event(), Tree.words

    def slow_words(tree, rows):
        if tree is not old_tree:
            rebuilding.set()
            may_finish.wait()
        return words(tree, rows)

    monkeypatch.setattr(Tree, "words", slow_words)
    monkeypatch.setattr(live_index, "CATCH_UP_SECONDS", 0.01)
    refreshing = threading.Thread(target=live.refresh, daemon=True)
    refreshing.start()
    assert rebuilding.wait(60)
    for seed in range(21, 41):
        add(database, [seed])
        wait_for(lambda: live.snapshot.change == database.change())
    assert len(live.snapshot.files) <= 7
    remove(database, [0, 6])  # read once by the rebuild, and gone when it reads again
    wait_for(lambda: live.snapshot.change == database.change())
    assert (live.snapshot.tree, live.snapshot.object_count) == (old_tree, 38)
    may_finish.set()
    refreshing.join()
    assert live.snapshot.tree is not old_tree
    assert answers(live.snapshot) == right_answers(database)
    assert (
        random_model(6).vectors[0].tobytes() not in (database.cache_folder / "index").read_bytes()
    )


def test_a_removal_that_overtakes_a_refresh_is_part_of_its_snapshot(database, monkeypatch):
    live, added_objects = opened(database), Changeset.added_objects
    add(database, range(4))

    def overtaken(changeset):
        if database.change() == changeset.change:
            remove(database, [3])
        return added_objects(changeset)

    monkeypatch.setattr(Changeset, "added_objects", overtaken)
    live.refresh()
    assert (live.snapshot.change, live.snapshot.object_count) == (database.change(), 3)


def test_a_reader_needs_no_vocabulary(database):
    add(database, range(5))
    assert answers(opened(database).snapshot) == right_answers(database)
    assert vocabulary_row(database).generation == 0


def test_a_reader_trains_a_vocabulary_that_is_far_behind(database):
    add(database, range(6), tracks=10_000)
    assert opened(database).snapshot.tree.word_count > 1000
    assert vocabulary_row(database).generation == 1


def test_a_restored_backup_is_noticed(database, tmp_path):
    add(database, range(3))
    database.close()
    shutil.copytree(tmp_path / "catalog", tmp_path / "backup")
    add(database, [3])
    live = opened(database)
    database.close()
    shutil.copytree(tmp_path / "backup", tmp_path / "catalog", dirs_exist_ok=True)
    add(database, [6])  # under the key that object 3 had
    assert answers(opened(database).snapshot) == right_answers(database)
    live.refresh()
    assert answers(live.snapshot) == right_answers(database)


@pytest.mark.parametrize(
    "damage",
    [
        schema.vocabulary.update().values(tree=b"\1" * 99),
        schema.models.update().values(data=b"\1\1"),
    ],
)
def test_damage_in_the_database_is_an_error(database, damage):
    add(database, [1])
    with database.locked() as connection:
        connection.execute(damage)
    with pytest.raises(CatalogError, match="damaged"):
        opened(database)


@pytest.mark.cluster
def test_replicas_follow_concurrent_writers_and_share_one_vocabulary(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))

    def write(database, seeds):
        for seed in seeds:
            add(database, [seed], tags=("red",) * (seed % 2))
            if seed % 5 == 4:
                remove(database, [seed - 2])
            keep_trained(database)

    with postgres() as url:
        databases = [Database(url, create=True) for _ in range(3)]
        replicas = [opened(database) for database in databases[:2]]
        writers = [
            threading.Thread(target=write, args=[database, range(20 * number, 20 * number + 20)])
            for number, database in enumerate(databases)
        ]
        for writer in writers:
            writer.start()
        while any(writer.is_alive() for writer in writers):
            replicas[0].refresh()
        for replica in (*replicas, opened(databases[2])):
            replica.refresh()
            assert replica.object_count == 48
            assert answers(replica.snapshot) == right_answers(databases[2])
        assert 3 <= vocabulary_row(databases[0]).generation <= 6
        assert (databases[0].cache_folder / "index").exists()
        for database in databases:
            database.close()


@pytest.mark.parametrize("moment", ["since", "added_objects"])
def test_a_catalog_that_is_replaced_during_a_refresh_is_not_joined_to_the_old(
    tmp_path, monkeypatch, moment
):
    database, step = Database(tmp_path / "served", create=True), getattr(Changeset, moment)
    add(database, range(3))
    live = opened(database)
    add(database, [3])

    def replaced_first(*arguments):
        monkeypatch.undo()
        shutil.rmtree(tmp_path / "served")
        add(Database(tmp_path / "served", create=True), range(30, 36))
        return step(*arguments)

    monkeypatch.setattr(Changeset, moment, replaced_first)
    live.refresh()
    assert live.object_count == 6
    assert answers(live.snapshot) == right_answers(database)
    shutil.rmtree(tmp_path / "served")
    with pytest.raises(MissingCatalogError):
        live.refresh()
    assert live.object_count == 0
    assert not (tmp_path / "served").exists()
