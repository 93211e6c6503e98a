import asyncio
import json
import shutil
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import zmq
from PIL import Image

from bestfirst import (
    AsyncClient,
    Catalog,
    Client,
    DeadlineError,
    PhotoError,
    QueryFeatures,
    RequestError,
    UnavailableError,
)
from tests.support.processes import free_port, wait_for
from tests.support.wire import answer_of


@pytest.fixture
def client(server):
    with Client(server.address) as client:
        yield client


def test_a_known_object_is_named_early(client, known_photos):
    result = client.search(known_photos[0])
    assert (result.verdict, result.object) == ("match", known_photos[0].parent.name)
    assert result.ranking[0].object == result.object
    assert result.bytes_sent < 2500


def test_a_stranger_uses_its_budget_and_is_no_match(client, stranger):
    *earlier, result = client.stream(stranger, max_bytes=1024)
    assert {update.verdict for update in earlier} == {"searching"}
    assert (result.verdict, result.object, result.outline) == ("no_match", None, None)
    assert 950 < result.bytes_sent <= 1024


def test_a_blank_photo_is_no_match(client):
    result = client.search(np.full((480, 640, 3), 200, np.uint8))
    assert (result.verdict, result.ranking, result.features_sent) == ("no_match", [], 0)


@pytest.mark.parametrize(
    "options",
    [
        {"max_bytes": 4096},
        {"max_bytes": 2048, "early_stop": False, "pairs": True},
        {"max_bytes": 8192, "encoding": "sift", "top": 2},
        {"max_bytes": 2048, "method": "visual"},
    ],
)
def test_the_services_and_one_process_agree(server, client, known_photos, stranger, options):
    with Catalog(server.catalog) as catalog:
        for photos in [*known_photos[::2], stranger, known_photos[:2]]:
            features = QueryFeatures.of(photos)
            served, local = client.search(features, **options), catalog.search(features, **options)
            assert answer_of(served) == answer_of(local)
            assert (served.pairs, served.shape) == (local.pairs, local.shape)


def test_every_form_of_a_photo_is_recognised(client, known_photos):
    path = known_photos[0]
    with Image.open(path) as image:
        forms = [path, str(path), path.read_bytes(), image, np.asarray(image)]
        assert {client.search(form).object for form in forms} == {path.parent.name}


def test_errors_are_typed_and_leave_the_client_usable(client, known_photos):
    with pytest.raises(PhotoError, match="missing"):
        client.search("missing.jpg")
    with pytest.raises(RequestError, match="no method 'guess'"):
        client.search(known_photos[0], method="guess")
    with pytest.raises(RequestError, match="query_id"):
        client.search(known_photos[0], query_id="no spaces", early_stop=False)
    with pytest.raises(RequestError, match="needs 3D"):
        client.search(known_photos[0], method="embedded")
    assert client.search(known_photos[0]).verdict == "match"


def test_cancelling_ends_the_stream_and_tells_subscribers(client, stranger):
    for update in client.stream(stranger):
        client.cancel(update.query_id)
    assert update.verdict == "cancelled"
    assert [seen.verdict for seen in client.watch(update.query_id)][-1] == "cancelled"


def test_leaving_a_stream_cancels_its_query(client, stranger, known_photos):
    updates = client.stream(stranger)
    first = next(updates)
    updates.close()
    assert client.search(known_photos[0]).verdict == "match"
    assert list(client.watch(first.query_id, timeout=20))[-1].verdict == "cancelled"


def test_a_late_subscriber_gets_the_earlier_updates(client, stranger):
    streamed = list(client.stream(stranger, max_bytes=2048))
    watched = list(client.watch(streamed[0].query_id))
    assert list(map(answer_of, watched)) == list(map(answer_of, streamed))
    assert list(client.watch(watched[0].query_id, after=watched[1].cursor)) == watched[2:]
    assert list(client.watch(watched[0].query_id, after=watched[-1].cursor)) == []


def test_an_early_subscriber_waits_for_its_query(client, known_photos):
    query_id = str(uuid.uuid4())
    with pytest.raises(DeadlineError):
        next(client.watch(query_id, timeout=0.2))
    with ThreadPoolExecutor() as pool:
        watched = pool.submit(lambda: list(client.watch(query_id, timeout=20)))
        result = client.search(known_photos[0], query_id=query_id)
        assert answer_of(watched.result()[-1]) == answer_of(result)


def test_the_feed_starts_when_asked_filters_by_source_and_resumes(client, known_photos):
    source = str(uuid.uuid4())
    feed = client.watch(source=source, timeout=20)
    ids = [client.search(known_photos[0], source=s).query_id for s in (source, "other", source)]
    first = next(update for update in feed if update.final)
    resumed = client.watch(source=source, after=first.cursor, timeout=20)
    assert [first.query_id, next(resumed).query_id] == [ids[0], ids[2]]


def test_threads_share_a_client(client, known_photos):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(client.search, known_photos[:8]))
    assert list(map(answer_of, results)) == [answer_of(client.search(p)) for p in known_photos[:8]]


def test_the_async_client_does_the_same(server, client, known_photos, stranger):
    features = [QueryFeatures.of(photo) for photo in known_photos[:4]]

    async def scenario():
        async with AsyncClient(server.address) as other:
            results = await asyncio.gather(*map(other.search, [*features * 20, stranger]))
            watched = [update async for update in other.watch(results[0].query_id)]
            async for update in other.stream(stranger):
                await other.cancel(update.query_id)
            return results, watched[-1], update, await other.status()

    results, watched, cancelled, status = asyncio.run(scenario())
    expected = [answer_of(client.search(one)) for one in features] * 20
    assert list(map(answer_of, results)) == [*expected, answer_of(client.search(stranger))]
    assert (answer_of(watched), cancelled.verdict, status.ready) == (expected[0], "cancelled", True)


def test_added_and_removed_objects_take_effect(server, client, stranger):
    with Catalog(server.catalog) as catalog:
        catalog.add("newcomer", [stranger], metadata={"room": 4})
        try:
            wait_for(lambda: client.search(stranger, max_bytes=1024).object == "newcomer")
            assert client.search(stranger).metadata == {"room": 4}
        finally:
            catalog.remove("newcomer")
    wait_for(lambda: client.search(stranger, max_bytes=1024).verdict == "no_match")


def test_no_server_and_a_mute_server_are_told_apart(known_photos):
    address = f"tcp://127.0.0.1:{free_port()}"
    with Client(address, timeout=0.3) as client, pytest.raises(UnavailableError, match="No server"):
        client.search(known_photos[0])
    with zmq.Context.instance().socket(zmq.ROUTER) as mute:
        mute.bind(address)
        with Client(address, timeout=1) as client, pytest.raises(DeadlineError):
            client.search(known_photos[0])


def test_a_client_loads_nothing_heavy(server, known_photos):
    program = (
        "import sys, bestfirst; bestfirst.Client(sys.argv[1]).search(sys.argv[2]);"
        "print(*sys.modules)"
    )
    command = [sys.executable, "-c", program, server.address, known_photos[0]]
    loaded = set(subprocess.check_output(command, text=True).split())
    assert "zmq" in loaded
    assert not loaded & {"numba", "sqlalchemy", "redis", "fastapi", "scipy", "pydantic"}


def test_the_minimal_client_needs_only_the_spec(server, known_photos, tmp_path):
    script = shutil.copy(Path(__file__).parents[2] / "examples" / "minimal_client.py", tmp_path)
    assert "bestfirst" not in Path(script).read_text()
    output = subprocess.check_output([sys.executable, script, known_photos[0], server.address])
    assert json.loads(output)["object"] == known_photos[0].parent.name
