import shutil

import pytest

from bestfirst_common.catalog.database import Database
from bestfirst_common.index import inverted_file, neighbours
from bestfirst_common.index.inverted_file import InvertedFile
from bestfirst_common.indexing import live_index
from bestfirst_common.indexing.cache_folder import HEADER_BYTES
from bestfirst_common.indexing.vocabulary import keep_trained
from tests.common.index.planted import random_model
from tests.common.indexing.followed import add, answers, opened, remove, right_answers


def filled(folder, seeds):
    database = Database(folder, create=True)
    add(database, seeds[:5], tags=("red",))
    add(database, seeds[5:])
    keep_trained(database)
    opened(database)
    return database


@pytest.fixture
def database(tmp_path):
    database = filled(tmp_path / "catalog", range(20))
    yield database
    database.close()


@pytest.fixture
def cache(database):
    return database.cache_folder / "index"


@pytest.fixture
def indexed(monkeypatch):
    """The number of objects in each inverted file that gets built."""
    sizes, build = [], InvertedFile.of

    def counted(*arguments):
        file = build(*arguments)
        sizes.append(len(file.table.objects))
        return file

    monkeypatch.setattr(InvertedFile, "of", counted)
    return sizes


def test_a_restart_indexes_only_what_is_new(database, indexed):
    add(database, [21])
    snapshot = opened(database).snapshot
    assert indexed == [1]
    assert answers(snapshot) == right_answers(database)


def test_any_damage_is_repaired(database, cache):
    sound, right = cache.read_bytes(), right_answers(database)
    places = [*range(HEADER_BYTES + 2), *range(100, len(sound), len(sound) // 9), len(sound) - 1]
    flipped = [sound[:at] + bytes([sound[at] ^ 0x80]) + sound[at + 1 :] for at in places]
    for damaged in [b"", sound[:7], sound[:-1], sound + b"\0", bytes(len(sound)), *flipped]:
        cache.unlink()
        cache.write_bytes(damaged)
        assert answers(opened(database).snapshot) == right
        assert cache.read_bytes() == sound


def test_damage_to_a_cache_in_use_is_noticed(database, cache):
    live = opened(database)
    cache.write_bytes(b"overwritten in place")
    live.refresh()
    assert answers(live.snapshot) == right_answers(database)


def test_another_catalogs_cache_is_passed_over(database, cache, tmp_path):
    other = filled(tmp_path / "other", range(30, 50))
    shutil.copy(other.cache_folder / "index", cache)
    other.close()
    assert answers(opened(database).snapshot) == right_answers(database)


def test_a_folder_that_cannot_be_written_to_is_no_obstacle(database):
    shutil.rmtree(database.cache_folder)
    database.cache_folder.write_text("not a folder, which stops root as well")
    keep_trained(database)
    assert answers(opened(database).snapshot) == right_answers(database)


@pytest.mark.parametrize("afterwards", [keep_trained, opened])
def test_a_removed_objects_features_leave_the_folder(database, cache, afterwards):
    vector = random_model(7).vectors[0].tobytes()
    shutil.copy(cache, cache.with_name("index.killed.draft"))
    live = opened(database)
    assert vector in cache.read_bytes()
    remove(database, [7])
    afterwards(database)
    assert not any(vector in path.read_bytes() for path in database.cache_folder.iterdir())
    live.refresh()
    assert answers(live.snapshot) == right_answers(database)


def test_removing_an_object_that_came_later_keeps_the_cache(database, cache):
    add(database, [21])
    remove(database, [21])
    keep_trained(database)
    assert cache.exists()


def test_a_server_writes_the_cache_again_after_a_removal(database, indexed, monkeypatch):
    monkeypatch.setattr(live_index, "REST_FACTOR", 0)
    live = opened(database, recache=True)
    remove(database, [7])
    keep_trained(database)
    live.refresh()
    live.refresh()
    assert opened(database).snapshot.object_count == 19
    assert indexed == [19]


def test_a_mapped_index_needs_no_kernels_of_its_own(database):
    kernels = inverted_file._scan, neighbours._count_observations, neighbours._write_pairs
    right_answers(database)
    compiled = [len(kernel.signatures) for kernel in kernels]
    add(database, [21])
    remove(database, [21])
    answers(opened(database).snapshot)
    assert [len(kernel.signatures) for kernel in kernels] == compiled
