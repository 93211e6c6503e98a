"""Pixels through the services."""

import shutil

import pytest
import redis

from bestfirst import Catalog, Client, QueryFeatures
from bestfirst.query import Query
from tests.support.drawn import family, photo_of
from tests.support.processes import Server
from tests.support.wire import Wire, answer_of

VOLUMES = family("volumes")


@pytest.fixture(scope="module")
def volumes(sample_catalog, redis_url, tmp_path_factory):
    folder = shutil.copytree(sample_catalog, tmp_path_factory.mktemp("volumes") / "catalog")
    with Catalog(folder) as catalog:
        for number, flat in enumerate(VOLUMES):
            catalog.add(f"volume {number}", [flat], metadata={"number": number})
    with Server(folder, "--redis", redis_url) as running:
        running.catalog = folder
        yield running


def test_the_services_tell_volumes_apart_as_a_catalog_does(volumes):
    with Client(volumes.address) as client, Catalog(volumes.catalog) as catalog:
        for number, flat in enumerate(VOLUMES):
            served, local = (one.search(photo_of(flat, number)) for one in (client, catalog))
            assert served.object == f"volume {number}"
            assert (answer_of(served), served.confidence) == (answer_of(local), local.confidence)


def test_without_pixels_the_volumes_are_offered_as_a_choice(volumes):
    with Client(volumes.address) as client:
        result = client.search(photo_of(VOLUMES[0]), pixels=False)
    assert (result.verdict, result.object) == ("ambiguous", None)
    assert "volume 0" in result.ties
    assert [f"volume {one.metadata['number']}" for one in result.objects] == result.ties


def test_pixels_count_as_sent_and_nothing_of_them_reaches_redis(volumes, redis_url):
    query, sent, patches = Query(photo_of(VOLUMES[1])), 0, []
    with Wire(volumes.address) as wire:
        while not query.done:
            wire.socket.send(frame := query.next_frame())
            sent += len(frame)
            patches += filter(None, [query.last_batch.pixels])
            (update,) = query.receive(wire.receive())
    assert (update.object, update.bytes_sent) == ("volume 1", sent)
    assert patches
    with redis.Redis.from_url(redis_url) as store:
        streams = [store.xrange(key) for key in store.scan_iter(f"*{query.id}*", _type="stream")]
    stored = b"".join(
        value for entries in streams for _, entry in entries for value in entry.values()
    )
    assert b"volume 1" in stored
    assert not any(part in stored for part in (b"patch", b"corners", *patches))


def test_a_client_that_offers_no_pixels_is_never_asked(volumes):
    extracted = QueryFeatures.of(photo_of(VOLUMES[1]))
    query = Query(QueryFeatures(extracted.sizes, [extracted.first(300)]))
    with Wire(volumes.address) as wire:
        while not query.done:
            wire.socket.send(query.next_frame())
            frame = wire.receive()
            assert "patch" not in frame
            query.receive(frame)


def test_pixels_that_nobody_asked_for_are_refused(volumes):
    with Wire(volumes.address) as wire:
        wire.open(y=2048)
        refusal = wire.ask(t="b", n=1, z=b"pixels")
    assert (refusal["code"], "did not ask" in refusal["message"]) == ("bad_request", True)
