import io
import json
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest
from PIL import Image

from tests.support.gateways import refused, search, uploads
from tests.support.photo_kinds import saved
from tests.support.processes import wait_for

SPECK = {"photo": ("speck.jpg", saved(Image.new("RGB", (8, 8))))}


def test_an_object_is_added_found_edited_and_removed(emptied, admin, settle, sample, known_photos):
    photo = known_photos[0]
    assert refused(search(admin, photo)) == (409, "empty_catalog")
    wait_for(lambda: admin.get("/readyz").is_success)
    front, *others = sorted((sample / "catalog" / photo.parent.name).iterdir())
    fields = {"id": "box", "metadata": '{"room": 4, "big": 9007199254740993}', "tag": ["a", "b"]}
    assert admin.post("/v1/objects", files=uploads(front), data=fields).status_code == 201
    more = admin.post("/v1/objects", files=uploads(front, *others), data={"id": "box"})
    assert (more.status_code, more.json()["skipped"]) == (200, [front.name])
    wait_for(lambda: search(admin, photo, tag="a").json().get("object") == "box")

    changes = {"fields": {"room": None, "title": "Box"}, "tags": ["c"]}
    edited = admin.patch("/v1/objects/box", json=changes).json()
    assert edited["metadata"] == {"big": 9007199254740993, "title": "Box"}
    assert admin.get("/v1/tags").json() == {"c": 1}
    wait_for(lambda: search(admin, photo, tag="a").status_code == 400)

    assert Image.open(io.BytesIO(admin.get("/v1/thumbnails/box").content)).size == (256, 192)
    assert refused(admin.delete("/v1/objects/box?view=front.jpg")) == (400, "bad_request")
    left = admin.delete("/v1/views/box", params={"view": front.name}).json()["views"]
    assert [view["name"] for view in left] == [other.name for other in others]
    assert admin.delete("/v1/objects/box").status_code == 204
    for answer in (admin.get("/v1/thumbnails/box"), admin.patch("/v1/objects/box", json={})):
        assert refused(answer) == (404, "not_found")


def test_any_id_works_in_a_url_and_pages_hold_each_once(emptied, admin):
    ids = ["007", "E.12/3", "a/../b", "/x/", "50% #1?", "%2F", "花瓶 é", ".", ".."]
    for id in ids:
        assert admin.post("/v1/objects", files=SPECK, data={"id": id}).status_code == 201
        in_path = quote(f" {id}" if id in (".", "..") else id, safe="")
        assert admin.get(f"/v1/objects/{in_path}").json()["id"] == id
        assert admin.get(f"/v1/thumbnails/{in_path}").headers["Content-Type"] == "image/jpeg"
    assert admin.get("/v1/objects/E.12/3").json()["id"] == "E.12/3"
    listed, after = [], ""
    while after is not None:
        page = admin.get("/v1/objects", params={"after": after, "limit": 3}).json()
        assert page["objects"] and page["total"] == len(ids)
        listed, after = listed + [one["id"] for one in page["objects"]], page["next"]
    assert listed == sorted(ids)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (b"{", (400, "bad_request")),
        (b"[]", (400, "bad_request")),
        (b'{"title": "misplaced"}', (400, "bad_request")),
        (b'{"metadata": {"a": NaN}}', (400, "bad_request")),
        (b'{"metadata": {"a": "\\ud800"}}', (400, "bad_request")),
        (b'{"\\ud800": 1}', (400, "bad_request")),
        (b'{"tags": [""]}', (400, "bad_request")),
        (b"[" * 100_000, (413, "limit")),
        (json.dumps({"metadata": {"a": "x" * 70_000}}).encode(), (413, "limit")),
        (iter([b" " * 2**20, b"{}"]), (413, "limit")),  # no length is stated
    ],
    ids=range(10),
)
def test_a_wrong_edit_changes_nothing(stocked, admin, body, expected):
    [before] = admin.get("/v1/objects").json()["objects"]
    path = f"/v1/objects/{before['id']}"
    assert refused(admin.patch(path, content=body)) == expected
    assert admin.get(path).json() == before


def test_a_wrong_outline_is_named_and_changes_nothing(stocked, admin):
    [before] = admin.get("/v1/objects").json()["objects"]
    path = f"/v1/outlines/{before['id']}"
    for corners in ("null", "[]", '[["a", 1]]', "[[0, 0], [300, 0], [NaN, 200]]", "[{}]"):
        answer = admin.put(path, content=f'{{"corners": {corners}}}')
        assert refused(answer) == (400, "bad_request") and "corners" in answer.text
    assert refused(admin.delete(f"{path}?view=none.jpg")) == (404, "not_found")
    assert admin.get("/v1/objects").json()["objects"] == [before]


def test_a_wrong_addition_or_removal_changes_nothing(stocked, admin):
    before = admin.get("/v1/objects").json()
    taken = before["objects"][0]["id"]
    half_bad = [*SPECK.items(), ("photo", ("bad.jpg", b"no"))]
    for files, fields, expected in [
        (half_bad, {"id": "new"}, (400, "bad_photo")),
        (SPECK, {}, (400, "bad_request")),
        (SPECK, {"id": "new", "metadata": "[1]"}, (400, "bad_request")),
        (SPECK, {"id": taken, "only_new": True}, (400, "bad_request")),
    ]:
        assert refused(admin.post("/v1/objects", files=files, data=fields)) == expected
    assert refused(admin.post("/v1/removals", json={"ids": [taken, "no"]})) == (404, "not_found")
    assert admin.get("/v1/objects").json() == before
    assert "bestfirst_gateway_held_bytes 0.0" in admin.get("/metrics").text


def test_of_two_requests_for_one_new_id_one_is_refused(emptied, admin, known_photos):
    def post(photo):
        fields = {"id": "box", "only_new": True}
        return admin.post("/v1/objects", files=uploads(photo), data=fields).status_code

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(post, known_photos[:2])) == [201, 400]
    assert len(admin.get("/v1/objects/box").json()["views"]) == 1
