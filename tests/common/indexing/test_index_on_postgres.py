import threading

import pytest

from bestfirst_common.catalog.database import Database
from bestfirst_common.indexing.vocabulary import keep_trained
from tests.common.indexing.followed import (
    add,
    answers,
    opened,
    remove,
    right_answers,
    vocabulary_row,
)
from tests.support.postgres import postgres

pytestmark = pytest.mark.cluster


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
        replicas = [opened(database, recache=True) for database in databases[:2]]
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
