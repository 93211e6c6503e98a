import subprocess
import sys
import threading
import time

import pytest

from bestfirst_common.catalog import schema
from bestfirst_common.catalog.database import Database
from bestfirst_common.index import training
from bestfirst_common.indexing import vocabulary
from bestfirst_common.indexing.vocabulary import keep_trained
from tests.common.indexing.followed import add, vocabulary_row
from tests.support.processes import wait_for

STUCK_TRAINER = """
import sys, threading
from bestfirst_common.catalog import database
from bestfirst_common.indexing import vocabulary
from bestfirst_common.index import training
training.train_tree = lambda *_, **__: threading.Event().wait()
vocabulary.LEASE_SECONDS = 2
vocabulary.keep_trained(database.Database(sys.argv[1]))
"""


@pytest.fixture
def database(tmp_path):
    database = Database(tmp_path, create=True)
    yield database
    database.close()


def set_lease(database, holder, until):
    with database.locked() as connection:
        connection.execute(
            schema.vocabulary.update().values(lease_holder=holder, lease_until=until)
        )


def test_training_is_repeated_each_time_the_catalog_has_doubled(database):
    keep_trained(database)
    generations = [vocabulary_row(database).generation]
    for seed in range(8):
        add(database, [seed])
        change = database.change()
        keep_trained(database)
        assert database.change() == change
        generations.append(vocabulary_row(database).generation)
    assert generations == [0, 1, 1, 2, 2, 2, 2, 3, 3]


def test_photos_without_features_need_no_training(database):
    add(database, [1, 2], tracks=0)
    keep_trained(database)
    assert vocabulary_row(database).tree is None


def test_a_live_trainer_keeps_its_lease_and_a_killed_one_loses_it(database, tmp_path):
    add(database, range(3))
    with subprocess.Popen([sys.executable, "-c", STUCK_TRAINER, tmp_path]) as trainer:
        try:
            first = wait_for(lambda: vocabulary_row(database).lease_until)
            wait_for(lambda: vocabulary_row(database).lease_until > first)
            keep_trained(database)
            assert vocabulary_row(database).generation == 0
        finally:
            trainer.kill()
    wait_for(lambda: keep_trained(database) or vocabulary_row(database).generation)
    assert vocabulary_row(database).lease_holder is None


def test_a_lease_from_a_wrong_clock_does_not_hold(database):
    add(database, [1])
    set_lease(database, "next year", time.time() + 3e7)
    keep_trained(database)
    assert vocabulary_row(database).generation == 1


def test_a_trainer_that_lost_its_lease_publishes_nothing(database, monkeypatch):
    train_tree = training.train_tree

    def overtaken(*arguments, **options):
        set_lease(database, "another", time.time() + vocabulary.LEASE_SECONDS)
        return train_tree(*arguments, **options)

    add(database, [1])
    monkeypatch.setattr(training, "train_tree", overtaken)
    keep_trained(database)
    assert (vocabulary_row(database).tree, vocabulary_row(database).lease_holder) == (
        None,
        "another",
    )


def test_a_trainer_that_fails_gives_its_lease_back(database, monkeypatch):
    def interrupted(*_, **__):
        raise KeyboardInterrupt

    add(database, [1])
    monkeypatch.setattr(training, "train_tree", interrupted)
    with pytest.raises(KeyboardInterrupt):
        keep_trained(database)
    assert vocabulary_row(database).lease_until == 0


def test_writers_at_once_train_once(database):
    add(database, range(20))
    writers = [threading.Thread(target=keep_trained, args=[database]) for _ in range(4)]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    assert vocabulary_row(database).generation == 1
