import shutil

import pytest

from bestfirst_common.catalog.database import Database
from bestfirst_common.index import inverted_file, neighbours
from bestfirst_common.indexing.cache_folder import HEADER_BYTES, PLACE, Header, place_of
from bestfirst_common.indexing.changeset import Changeset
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
def encoded(monkeypatch):
    """The keys of the objects that are read from the catalog."""
    keys, read = set(), Changeset.added_objects

    def noted(changeset):
        keys.update(changeset.added)
        return read(changeset)

    monkeypatch.setattr(Changeset, "added_objects", noted)
    return keys


@pytest.mark.parametrize("count", [1, 5], ids=["beside the cache", "with a rebuild"])
def test_a_restart_reads_only_what_is_new(database, encoded, count):
    add(database, range(21, 21 + count))
    snapshot = opened(database).snapshot
    assert encoded == set(range(21, 21 + count))
    assert len(snapshot.files) == (2 if count == 1 else 1)
    assert answers(snapshot) == right_answers(database)


def test_any_damage_is_repaired(database, cache):
    sound, right = cache.read_bytes(), right_answers(database)
    places = [*range(HEADER_BYTES + 2), *range(100, len(sound), len(sound) // 9), len(sound) - 1]
    flipped = [sound[:at] + bytes([sound[at] ^ 0x80]) + sound[at + 1 :] for at in places]
    for damaged in [b"", sound[:7], sound[:-1], bytes(len(sound)), *flipped]:
        cache.unlink()
        cache.write_bytes(damaged)
        assert answers(opened(database).snapshot) == right
        assert cache.read_bytes() == sound


def test_damage_to_the_cache_does_not_reach_a_running_index(database, cache):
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


def test_a_removal_wipes_one_record_and_nothing_is_encoded_again(database, cache, encoded):
    live, before = opened(database), cache.read_bytes()
    old, old_answers = live.snapshot, answers(live.snapshot)
    with cache.open("rb") as file, database.reading() as connection:
        offset, size = place_of(file, Header.read(file, database, connection), 7)
    remove(database, [6])
    live.refresh()
    wiped = before[:offset] + bytes(size) + before[offset + size :]
    assert cache.read_bytes()[HEADER_BYTES:] == wiped[HEADER_BYTES:] != before[HEADER_BYTES:]
    assert live.snapshot.files[0].vectors is old.files[0].vectors
    restarted = opened(database).snapshot
    assert not encoded
    assert answers(live.snapshot) == answers(restarted) == right_answers(database)
    assert answers(old) == old_answers != answers(restarted)


def test_a_removal_between_the_two_readings_of_the_cache(database, monkeypatch):
    accumulate = inverted_file._accumulate

    def overtaken(sizes):
        remove(database, [0, 6])
        keep_trained(database)
        return accumulate(sizes)

    monkeypatch.setattr(inverted_file, "_accumulate", overtaken)
    snapshot = opened(database).snapshot
    monkeypatch.undo()
    assert len(snapshot.files[0].vectors) == 18 * 200
    assert answers(snapshot) == right_answers(database)


@pytest.mark.parametrize("at", [0, HEADER_BYTES + 7 * PLACE.size + 4], ids=["header", "offset"])
def test_a_cache_too_damaged_to_wipe_is_deleted(database, cache, at):
    data = bytearray(cache.read_bytes())
    data[at] ^= 0x40
    cache.write_bytes(data)
    remove(database, [7])
    keep_trained(database)
    assert not cache.exists()


def test_a_cached_index_needs_no_kernels_of_its_own(database):
    kernels = inverted_file._scan, neighbours._count_observations, neighbours._write_pairs
    right_answers(database)
    compiled = [len(kernel.signatures) for kernel in kernels]
    add(database, [21])
    remove(database, [21])
    answers(opened(database).snapshot)
    assert [len(kernel.signatures) for kernel in kernels] == compiled
