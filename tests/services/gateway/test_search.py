import secrets
import socket
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPResponse
from signal import SIGCONT, SIGSTOP

import numpy as np
import pytest
from PIL import Image

from bestfirst import Catalog, Client
from bestfirst_services.gateway import limits
from tests.support.gateways import events, refused, search
from tests.support.photo_kinds import KINDS
from tests.support.processes import wait_for


def test_gives_what_a_client_gets(http, server, known_photos, stranger):
    with Client(server.address) as client:
        for photos in ([known_photos[0]], known_photos[:2], [stranger]):
            answer = search(http, *photos, top=3, pairs=True).json()
            expected = client.search(photos, top=3, pairs=True).to_dict()
            assert answer["photo"] == photos[0].name
            for name in ("verdict", "object", "ranking", "outline", "pairs", "shape"):
                assert answer[name] == expected[name]


def test_every_kind_of_photo_is_recognised(http, known_photos):
    clean = search(http, known_photos[0]).json()
    image = Image.open(known_photos[0]).convert("RGB")
    for name, save in KINDS.items():
        answer = http.post("/v1/search", files={"photo": (name, save(image))}).json()
        assert (answer["photo"], answer["object"]) == (name, clean["object"])
        if answer["view"] == clean["view"] and "megapixels" not in name:
            middles = [np.mean(one["outline"], axis=0) for one in (answer, clean)]
            assert np.allclose(*middles, atol=40), name


def test_options_may_stand_in_the_url(http, known_photos):
    answer = http.post("/v1/search?top=1", files={"photo": known_photos[0].read_bytes()})
    assert len(answer.json()["ranking"]) == 1


@pytest.mark.parametrize(
    "fields",
    [
        {"top": 0},
        {"tpo": 1},
        {"caller": "someone"},
        {"top": [1, 2]},
        {"method": "psychic"},
        {"focal": "nan"},
        {"query_id": "a b"},
        {"source": "x" * 201},
    ],
)
def test_wrong_fields_are_refused(http, known_photos, fields):
    assert refused(search(http, known_photos[0], **fields)) == (400, "bad_request")


def test_wrong_bodies_are_refused(http, known_photos):
    whole = known_photos[0].read_bytes()
    cut = http.post("/v1/search", files={"photo": ("cut.jpg", whole[: len(whole) // 2])})
    assert refused(cut) == (400, "bad_photo")
    assert "cut.jpg" in cut.json()["message"]
    assert refused(search(http, *[known_photos[0]] * 9)) == (413, "limit")
    for body in [
        {"content": whole},
        {"files": {"image": whole}},
        {"files": {"photo": (None, "a.jpg")}},
        {"files": {"top": (None, "1")}},
        {"content": whole, "headers": {"Content-Type": "multipart/form-data; boundary=x"}},
    ]:
        assert refused(http.post("/v1/search", **body)) == (400, "bad_request")
    assert refused(http.get("/v1/search")) == (405, "bad_request")
    assert refused(http.get("/v1/nothing")) == (404, "not_found")


def test_an_oversize_upload_is_refused_before_it_is_sent(server):
    with socket.create_connection(("127.0.0.1", server.http_port)) as connection:
        connection.sendall(
            b"POST /v1/search HTTP/1.1\r\nHost: localhost\r\n"
            b"Content-Type: multipart/form-data; boundary=x\r\n"
            b"Content-Length: %d\r\n\r\n" % (limits.MAX_UPLOAD_BYTES + 1)
        )
        answer = HTTPResponse(connection)
        answer.begin()
    assert answer.status == 413


def test_a_full_gateway_says_busy_and_stays_alive(http, server):
    most = limits.MAX_SEARCHES[0]
    speck = {"photo": KINDS["UPPER.JPG"](Image.new("RGB", (4, 3)))}
    with ThreadPoolExecutor(most) as pool:
        server.signal("ingest", SIGSTOP)
        try:
            waiting = [pool.submit(http.post, "/v1/search", files=speck) for _ in range(most)]
            # A body that is refused as soon as it is looked at takes no place of its own.
            wait_for(lambda: http.post("/v1/search").status_code == 503)
            busy = http.post("/v1/search", files=speck)
            assert http.get("/healthz").is_success
        finally:
            server.signal("ingest", SIGCONT)
        assert (refused(busy), busy.headers["Retry-After"]) == ((503, "busy"), "1")
        assert {one.result().json()["verdict"] for one in waiting} == {"no_match"}


def test_one_query_is_followed_from_before_its_upload_and_resumed(http, stranger):
    id = secrets.token_hex(12)
    path = f"/v1/queries/{id}/events"
    with events(http, path) as stream:
        result = search(http, stranger, query_id=id).json()
        seen = list(stream)
    assert [update["sequence"] for _, update in seen] == list(range(1, result["sequence"] + 1))
    assert seen[-1][1]["ranking"] == result["ranking"]
    with events(http, path, **{"Last-Event-ID": seen[0][0]}) as stream:
        assert list(stream) == seen[1:] != []
    assert http.get(path, headers={"Last-Event-ID": seen[-1][0]}).status_code == 204
    assert refused(http.get(path, headers={"Last-Event-ID": "1-1"})) == (400, "bad_request")


def test_the_feed_is_filtered_by_source_and_resumed(http, known_photos):
    source = f"till {secrets.token_hex(4)}/é"
    path = f"/v1/events?source={source}"
    with events(http, path) as stream:
        search(http, known_photos[0], source="another")
        first = search(http, known_photos[0], source=source).json()
        cursor, update = next(event for event in stream if event[1]["verdict"] != "searching")
    assert update["query_id"] == first["query_id"]
    missed = search(http, known_photos[0], source=source).json()
    with events(http, path, **{"Last-Event-ID": cursor}) as stream:
        assert next(stream)[1]["query_id"] == missed["query_id"]
    wait_for(lambda: "bestfirst_gateway_subscribers 0.0" in http.get("/metrics").text)


def test_a_pose_is_the_same_through_every_interface(http, server, known_photos):
    camera = "640,640,319.5,239.5,-0.01"
    answer = search(http, known_photos[0], camera=camera).json()
    with Client(server.address) as client, Catalog(server.catalog) as catalog:
        for searcher in (client, catalog):
            result = searcher.search(known_photos[0], camera=camera)
            assert np.allclose(result.camera_from_object, answer["camera_from_object"])
            assert result.camera == answer["camera"] == [640, 640, 319.5, 239.5, -0.01]
    assert search(http, known_photos[0], camera="640").status_code == 400
