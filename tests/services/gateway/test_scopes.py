"""Each route shows a limited key and a visitor their own part, and nothing else.

`tenants.http` searches every answer for leaks. A new route needs a test here that `covers` it.
"""

import io
import json
import shutil
from zipfile import ZipFile

import numpy as np
import pytest
from fastapi import routing
from PIL import Image

from bestfirst_services.gateway.app import create_app
from bestfirst_services.gateway.state import Gateway
from bestfirst_services.settings import Settings
from tests.support.gateways import browser_of, events, refused, search, stream_to, uploads
from tests.support.imports import close_imports, run_import, upload
from tests.support.processes import Server, wait_for
from tests.support.tenants import (
    CURATORS,
    METADATA,
    NEWCOMER,
    OPERATOR,
    OTHER_TAG,
    PUBLIC,
    RIVAL,
    TAG,
    THEIRS,
    VIEWERS,
    VISITOR,
)
from tests.support.wire import opening, packed

RULES = {}
"""For each route, whom it answers: `anyone`, `curators` (all admins) or `operators`."""
TAGGED_CURATORS = [viewer for viewer in CURATORS if viewer.tag]


def covers(rule, *routes, viewers=None):
    RULES.update(dict.fromkeys(routes, rule))
    viewers = viewers or (CURATORS if rule == "curators" else VIEWERS)
    return pytest.mark.parametrize("viewer", viewers, ids=lambda viewer: viewer.name)


@pytest.fixture
def http(tenants, viewer):
    with tenants.http(viewer) as client:
        yield client


def assert_missing(ask):
    """The other customer's object gets the very answer that one gets which does not exist."""
    theirs, nobodys = ask("theirs"), ask("nobodys")
    assert refused(theirs) == (404, "not_found")
    assert theirs.text.replace("theirs", "nobodys") == nobodys.text


@pytest.mark.skipif(not hasattr(routing, "iter_route_contexts"), reason="FastAPI is too old")
def test_every_route_has_a_rule():
    app = create_app(Gateway(Settings(), None))
    while not hasattr(app, "routes"):  # under the middleware
        app = getattr(app, "app", None) or app._app
    routes = {
        f"{method} {route.path or route.route.path}".replace(":path", "").strip()
        for route in routing.iter_route_contexts(app.routes)
        for method in set(route.methods or [""]) - {"HEAD"}
    }
    assert routes == set(RULES)


@pytest.mark.parametrize("viewer", VIEWERS, ids=lambda viewer: viewer.name)
def test_routes_refuse_those_whom_their_rule_leaves_out(http, viewer):
    closed = {"operators"} if viewer.role == "admin" else {"operators", "curators"}
    for route in [route for route, rule in RULES.items() if rule in closed]:
        method, path = route.replace("{id}", "ours").split()
        expected = (401, "unauthorized") if viewer is VISITOR else (403, "forbidden")
        assert refused(http.request(method, path)) == expected, route


RULES["GET /metrics"] = "operators"
_FIXED = ["GET /", "GET /docs", "GET /openapi.json", "GET /healthz", "GET /readyz"]
_FIXED += ["GET /bestfirst.js", "GET /page/{name}", "GET /client/{name}"]
_FIXED += ["GET /guide", "GET /guide/{path}", "GET /guide-offline.js", "GET /guide.webmanifest"]


@covers("anyone", *_FIXED, viewers=[VISITOR, *TAGGED_CURATORS])
def test_fixed_answers_are_the_same_for_all(http, tenants):
    with tenants.http(OPERATOR) as operator:
        for route in _FIXED:
            path = route.split()[-1].replace("page/{name}", "page/icon.svg")
            path = path.replace("{name}", "codec.js").replace("{path}", "bestfirst.js")
            assert http.get(path).raise_for_status().content == operator.get(path).content


@covers("curators", "GET /v1/qr-code")
def test_a_qr_code_is_only_of_a_web_address(http):
    assert http.get("/v1/qr-code?address=https://museum.example/guide").is_success
    for address in ("javascript:alert(1)", "https://" + "x" * 2000):
        assert refused(http.get(f"/v1/qr-code?address={address}")) == (400, "bad_request")


@covers("anyone", "GET /v1/status")
def test_status(http, viewer):
    status = http.get("/v1/status").json()
    assert (status["objects"], status["tag"]) == (len(viewer.objects), viewer.tag)
    assert status["public_fields"] == ["title", "made in, by"]


@covers("anyone", "POST /v1/search")
def test_search(http, tenants, viewer):
    for options in ({}, {"find_all": True, "pairs": True}):
        result = search(http, tenants.photos["shared"], top=10, **options).json()
        assert (result["object"], result["metadata"]) == ("shared", viewer.metadata)
        assert all(found["metadata"] == viewer.metadata for found in result["objects"])
    twinned, theirs = (search(http, tenants.photos[id]).json() for id in ("ours", "theirs"))
    assert {twinned["object"], *twinned["ties"]} - {None} == {"ours", "theirs-twin"} & {
        *viewer.objects
    }
    assert theirs["object"] == (None if viewer.tag else "theirs")
    assert refused(search(http, tenants.photos["ours"], caller="rival")) == (400, "bad_request")


@pytest.mark.parametrize("viewer", VIEWERS, ids=lambda viewer: viewer.name)
def test_a_pose_gives_no_private_width_away(http, changed_tenants, viewer):
    def posed():
        return search(http, changed_tenants.photos["shared"], pose=True, pairs=True).json()

    without = posed()
    changed_tenants.catalog.edit("shared", metadata={**METADATA, "title": "New", "width_m": 0.25})
    result = wait_for(lambda: "title" in (found := posed())["metadata"] and found)
    unit, scale = ("metre", 0.25) if viewer.fields is None else ("width", 1)
    assert result["unit"] == unit
    for name, lengths in [("camera_from_object", np.s_[:3, 3]), ("object_points", np.s_[:, 2:])]:
        expected = np.array(without[name])
        expected[lengths] *= scale
        assert np.allclose(result[name], expected)


@covers("anyone", "/v1/stream")
def test_stream(tenants, viewer):
    def query(id, **more):
        return opening(packed(tenants.photos[id], 120), e=True, k=10, **more)

    *_, others = tenants.search_as_others()
    # As a browser does it: the token is in the first frame.
    hello = {"visitor": "v" * 16} if viewer is VISITOR else {"token": tenants.keys[viewer].token}
    with stream_to(tenants.server.url, **hello) as stream:
        assert stream.ask(t="s")["objects"] == len(viewer.objects)
        theirs = viewer.check(stream.ask(**query("theirs")))
        assert (theirs["verdict"] == "no_match") == bool(viewer.tag)
        own = viewer.check(stream.ask(**query("shared", l=True)))
        assert own["metadata"] == own["objects"][0]["metadata"] == viewer.metadata
        if viewer.tag:
            assert stream.ask(**query("theirs", g=OTHER_TAG))["code"] == "forbidden"
    with stream_to(tenants.server.url, **hello) as stream:
        stream.send(t="w", age=60_000)
        seen = set()
        while own["query_id"] not in seen:
            seen |= {update["query_id"] for update in viewer.check(stream.receive())["updates"]}
    assert (others in seen) == (viewer.role == "admin" and not viewer.tag)


@pytest.mark.parametrize("viewer", [*VIEWERS, NEWCOMER], ids=lambda viewer: viewer.name)
def test_a_tag_tells_nothing_of_other_tags(http, tenants, viewer):
    near = search(http, tenants.photos["theirs"], tag="hall-their")
    assert near.json().get("object") is None
    if viewer.tag == TAG:
        used = search(http, tenants.photos["theirs"], tag=OTHER_TAG)
        assert refused(used) == (403, "forbidden") and used.text == near.text


@covers("anyone", "GET /v1/events", "GET /v1/queries/{id}/events")
def test_events(http, tenants, viewer):
    follows_all = viewer.role == "admin" and not viewer.tag
    with events(http, "/v1/events") as feed:
        *_, query_id = tenants.search_as_others()
        search(http, tenants.photos["shared"], query_id=f"own-{query_id[-16:]}")
        seen = set()
        for _, update in feed:
            seen.add(viewer.check(update)["query_id"])
            if update["query_id"] == f"own-{query_id[-16:]}" and update["object"]:
                break
    assert update["metadata"] == viewer.metadata and (query_id in seen) == follows_all
    with events(http, f"/v1/queries/{update['query_id']}/events") as history:
        assert viewer.check(list(history))[-1][1]["metadata"] == viewer.metadata


@covers("anyone", "GET /v1/thumbnails/{id}")
def test_thumbnails(http, viewer):
    assert all(http.get(f"/v1/thumbnails/{id}").is_success for id in viewer.objects)
    if viewer.tag:
        assert_missing(lambda id: http.get(f"/v1/thumbnails/{id}"))
        assert_missing(lambda id: http.get(f"/v1/thumbnails/{id}?view=back.jpg"))


@covers("curators", "GET /v1/objects", "GET /v1/tags")
def test_lists(http, viewer):
    page = http.get("/v1/objects").json()
    assert [one["id"] for one in page["objects"]] == viewer.objects
    assert page["total"] == len(viewer.objects)
    assert all(one["metadata"] == viewer.metadata for one in page["objects"])
    assert http.get(f"/v1/objects?tag={TAG}&after=ours&limit=1").json()["next"] is None
    if viewer.tag:
        assert http.get("/v1/tags").json() == {TAG: 2}
        used, unused = (http.get(f"/v1/objects?tag={tag}") for tag in (OTHER_TAG, "nobodys"))
        assert refused(used) == (403, "forbidden") and used.text == unused.text


@covers("curators", "GET /v1/objects/{id}", "GET /v1/views/{id}")
def test_one_object(http, viewer):
    assert http.get("/v1/objects/shared").json()["metadata"] == viewer.metadata
    assert http.get("/v1/views/shared").is_success
    if viewer.tag:
        assert_missing(lambda id: http.get(f"/v1/objects/{id}"))
        assert_missing(lambda id: http.get(f"/v1/views/{id}"))


@covers("curators", "PATCH /v1/objects/{id}")
def test_an_edit_keeps_what_its_author_cannot_see(http, changed_tenants, viewer):
    catalog = changed_tenants.catalog
    edited = http.patch("/v1/objects/shared", json={"metadata": {"title": "New"}, "tags": []})
    assert edited.json()["metadata"] == {"title": "New"}
    hidden = {name: METADATA[name] for name in METADATA.keys() - viewer.metadata.keys()}
    assert catalog.get("shared").metadata == {"title": "New", **hidden}
    assert catalog.get("shared").tags == ((TAG, OTHER_TAG) if viewer.tag else ())
    before = catalog.list()
    if viewer.tag:
        assert_missing(lambda id: http.patch(f"/v1/objects/{id}", json={"tags": [TAG]}))
        planted = http.patch("/v1/objects/ours", json={"tags": [TAG, "any other"]})
        assert refused(planted) == (400, "bad_request")
    if viewer.fields:
        assert refused(http.patch("/v1/objects/ours", json={"fields": {"price": 1}}))[0] == 400
        http.patch("/v1/objects/ours", json={"fields": {"insured value": None}})
    assert catalog.list() == before


def _added(http, id, photo):
    return http.post("/v1/objects", files=uploads(photo), data={"id": id})


def _submitted(http, id, photo, **fields):
    entry = json.dumps({"id": id, "photos": [{"name": photo.name, "origin": str(photo)}]})
    return http.post("/v1/entries", files=uploads(photo), data={"entry": entry, **fields})


@covers("curators", "POST /v1/objects", "POST /v1/entries", viewers=TAGGED_CURATORS)
@pytest.mark.parametrize("add", [_added, _submitted])
def test_additions_get_the_tag_and_leave_other_objects_alone(http, changed_tenants, add):
    catalog, views = changed_tenants.catalog, changed_tenants.views
    before = [catalog.get(id) for id in THEIRS]
    # It has the very photo of the other customer's object, and is told nothing of that.
    assert add(http, "copy", views["theirs"]).json()["warnings"] == []
    assert catalog.get("copy").tags == (TAG,)
    [warning] = add(http, "twin", views["ours"]).json()["warnings"] or ["of ours"]
    assert "of ours" in warning
    with changed_tenants.http(OPERATOR) as unchecked:
        unchecked.headers.update(http.headers)
        assert "not free" in add(unchecked, "theirs", views["spare"]).text
    assert [catalog.get(id) for id in THEIRS] == before


@covers("curators", "POST /v1/holders")
def test_holders(http, tenants, viewer):
    digests = [one.views[0].digest for one in tenants.catalog.list()]
    held = http.post("/v1/holders", json={"digests": digests}).json()
    assert [photo["id"] for photo in held] == viewer.objects


@covers(
    "curators",
    "DELETE /v1/objects/{id}",
    "DELETE /v1/views/{id}",
    "POST /v1/removals",
    viewers=TAGGED_CURATORS,
)
def test_a_removal_takes_nothing_from_others(http, changed_tenants):
    catalog = changed_tenants.catalog
    catalog.add("ours", changed_tenants.views["spare"])
    assert_missing(lambda id: http.delete(f"/v1/objects/{id}"))
    assert_missing(lambda id: http.delete(f"/v1/views/{id}?view=front.jpg"))
    assert_missing(lambda id: http.post("/v1/removals", json={"ids": ["ours", id]}))
    assert len(http.delete("/v1/views/ours?view=front.jpg").json()["views"]) == 1
    assert catalog.get("ours").metadata == METADATA
    assert http.post("/v1/removals", json={"ids": ["ours"]}).status_code == 204
    assert http.delete("/v1/objects/shared").status_code == 204
    assert http.get("/v1/objects").json()["total"] == 0
    assert [(one.id, one.tags) for one in catalog.list()] == [
        (id, (OTHER_TAG,)) for id in ["shared", *THEIRS]
    ]


@pytest.mark.parametrize("viewer", CURATORS, ids=lambda viewer: viewer.name)
def test_finding_tells_nothing_of_what_is_hidden(http, viewer):
    def found(words):
        page = http.get("/v1/objects", params={"q": words}).json()
        assert page["total"] == len(page["objects"])
        return [one["id"] for one in page["objects"]]

    assert found("delft") == viewer.objects
    assert found("delft 9,000") == ([] if viewer.fields else viewer.objects)
    assert found("twin") == ([] if viewer.tag else ["theirs-twin"])


@covers("curators", "GET /v1/review/searches")
def test_counts_of_searches(http, tenants, viewer):
    def totals(client):
        counts = client.get("/v1/review/searches?days=2").json()
        found = {one["id"]: one["count"] for one in counts["objects"]}
        return found, sum(sum(day["verdicts"].values()) for day in counts["days"])

    def search_until_counted(author, id):
        with tenants.http(author) as client:
            before = totals(client)[0].get(id, 0)
            search(client, tenants.photos[id])
            wait_for(lambda: totals(client)[0].get(id, 0) > before)

    search_until_counted(viewer, "shared")
    before = totals(http)
    search_until_counted(RIVAL, "theirs")
    assert (totals(http) == before) == bool(viewer.tag)


def _send_miss(tenants, sender, photo):
    """The kept photo's id."""
    with tenants.http(sender) as http, tenants.http(OPERATOR) as operator:
        sent = http.post("/v1/misses", files=uploads(photo))
        assert (sent.status_code, sent.content) == (204, b"")
        return operator.get("/v1/misses").json()["misses"][0]["id"]


@covers("anyone", "POST /v1/misses")
def test_a_sent_miss_goes_to_its_senders_curators_only(http, tenants, viewer, stranger):
    id = _send_miss(tenants, viewer, stranger)
    with tenants.http(RIVAL) as rival, tenants.http(TAGGED_CURATORS[0]) as curator:
        assert rival.get(f"/v1/misses/{id}").status_code == 404
        assert curator.get(f"/v1/misses/{id}").is_success == bool(viewer.tag)
    if viewer.tag:
        planted = http.post("/v1/misses", files=uploads(stranger), data={"tag": OTHER_TAG})
        assert refused(planted) == (403, "forbidden")


@covers("curators", "GET /v1/misses", "GET /v1/misses/{id}", "DELETE /v1/misses/{id}")
def test_kept_misses(http, tenants, viewer):
    own, theirs = (_send_miss(tenants, one, tenants.photos["theirs"]) for one in (viewer, RIVAL))
    listed = [miss["id"] for miss in http.get("/v1/misses").json()["misses"]]
    assert own in listed and (theirs in listed) != bool(viewer.tag)
    assert http.get(f"/v1/misses/{theirs}").is_success != bool(viewer.tag)
    assert http.delete(f"/v1/misses/{theirs}").status_code == 204
    with tenants.http(RIVAL) as rival:
        assert rival.get(f"/v1/misses/{theirs}").is_success == bool(viewer.tag)


@covers("curators", "POST /v1/misses/{id}", viewers=TAGGED_CURATORS)
def test_a_miss_is_added_only_within_the_tag(http, changed_tenants, viewer, stranger):
    catalog = changed_tenants.catalog
    own, theirs = (_send_miss(changed_tenants, one, stranger) for one in (viewer, RIVAL))
    assert refused(http.post(f"/v1/misses/{theirs}", json={"object": "ours"}))[0] == 404
    assert_missing(lambda id: http.post(f"/v1/misses/{own}", json={"object": id}))
    assert http.post(f"/v1/misses/{own}", json={"object": "ours"}).json()["status"] == "updated"
    assert [len(one.views) for one in catalog.list()] == [2, 1, 1, 1]
    assert catalog.get("ours").metadata == METADATA


@covers("curators", "GET /v1/review/audit", "POST /v1/review/audit", viewers=TAGGED_CURATORS[:1])
def test_an_audit_stays_within_the_tag(http, tenants, viewer):
    def audited(client):
        client.post("/v1/review/audit").raise_for_status()
        wait_for(lambda: not client.get("/v1/review/audit").json()["running"], 200)
        audit = client.get("/v1/review/audit").json()
        assert audit["time"] and not audit["error"]
        return [[one["id"] for one in finding["objects"]] for finding in audit["findings"]]

    with tenants.http(OPERATOR) as operator:
        assert audited(operator) == [["ours", "theirs-twin"]]
    assert http.get("/v1/review/audit").json()["time"] is None
    assert audited(http) == []


def _saved(http, id, **edit):
    return http.post("/v1/edits", files={"edit": (None, json.dumps({"id": id, **edit}))})


@covers("curators", "POST /v1/edits", "POST /v1/taggings")
def test_the_pages_changes_keep_to_the_scope(http, changed_tenants, viewer):
    catalog = changed_tenants.catalog
    before = catalog.list()
    if viewer.tag:
        assert_missing(lambda id: _saved(http, id, expected={"Title": "Another"}))
        assert_missing(lambda id: http.post("/v1/taggings", json={"ids": [id], "add": [TAG]}))
        assert refused(_saved(http, "ours", add_tags=["other"]))[0] == 400
        assert (
            refused(http.post("/v1/taggings", json={"ids": ["ours"], "add": ["other"]}))[0] == 400
        )
        _saved(http, "shared", remove_tags=[OTHER_TAG])
        http.post("/v1/taggings", json={"ids": ["shared"], "remove": [OTHER_TAG]})
    if viewer.fields:  # a right guess at a hidden value gets the answer that a wrong one does
        with changed_tenants.http(OPERATOR) as unchecked:
            unchecked.headers.update(http.headers)
            values = (METADATA["insured value"], "1")
            guesses = [_saved(unchecked, "ours", expected={"insured value": v}) for v in values]
        assert guesses[0].text == guesses[1].text and "9,000" not in guesses[0].text
    assert catalog.list() == before
    assert _saved(http, "shared", fields={"Title": "New"}).json()["status"] == "updated"
    assert catalog.get("shared").metadata == METADATA | {"Title": "New"}
    assert catalog.get("shared").tags == (TAG, OTHER_TAG)


@covers("curators", *(f"{method} /v1/outlines/{{id}}" for method in ("GET", "PUT", "DELETE")))
def test_outlines(http, changed_tenants, viewer):
    catalog, sent = changed_tenants.catalog, {"corners": [[9, 9], [150, 9], [150, 140]]}
    before = catalog.list()
    if viewer.tag:
        assert_missing(lambda id: http.get(f"/v1/outlines/{id}"))
        assert_missing(lambda id: http.put(f"/v1/outlines/{id}", json=sent))
        assert_missing(lambda id: http.delete(f"/v1/outlines/{id}"))
    assert http.put("/v1/outlines/shared", json=sent).json()["status"] == "updated"
    assert http.get("/v1/outlines/shared").json()["corners"] == sent["corners"]
    assert http.delete("/v1/outlines/shared").json()["status"] == "updated"
    assert catalog.list() == before


@covers("curators", "GET /v1/export", "GET /v1/change")
def test_an_export_holds_the_callers_part(http, tenants, viewer):
    archive = ZipFile(io.BytesIO(http.get("/v1/export").content))
    described = [name for name in archive.namelist() if name.endswith("/metadata.json")]
    assert [name.partition("/")[0] for name in described] == viewer.objects
    assert all(json.loads(archive.read(name)) == viewer.metadata for name in described)
    assert list(http.get("/v1/change").json()) == ["change"]


@covers("anyone", "POST /v1/previews")
def test_a_preview_is_no_larger_than_a_query(http, tenants):
    def preview(**fields):
        return http.post("/v1/previews", files=uploads(tenants.photos["spare"]), data=fields)

    assert Image.open(io.BytesIO(preview().content)).width == 256
    assert Image.open(io.BytesIO(preview(side=640).content)).width == 640
    assert refused(preview(side=4097)) == (400, "bad_request")


_OF_AN_IMPORT = [
    f"{method} /v1/imports/{{id}}{rest}"
    for method, rest in [
        ("GET", ""),
        ("PUT", "/files"),
        ("POST", "/runs"),
        ("GET", "/thumbnail"),
        ("POST", "/stop"),
        ("DELETE", ""),
    ]
]


@covers("curators", "POST /v1/imports", "GET /v1/imports", *_OF_AN_IMPORT)
def test_an_import_is_its_scopes_own(http, changed_tenants, viewer, tmp_path):
    catalog, folder = changed_tenants.catalog, tmp_path / "in"
    folder.mkdir()
    shutil.copy(changed_tenants.views["theirs"], folder / "new.jpg")
    (folder / "rows.csv").write_text("id,title\nnew,New\nshared,Renamed\n")
    before = [catalog.get(id) for id in THEIRS]
    with changed_tenants.http(OPERATOR) as operator:
        other = upload(operator, folder)
        assert http.get("/v1/imports").json() == []
        for route in _OF_AN_IMPORT:
            method, path = route.replace("/v1/imports/{id}", other).split()
            assert refused(http.request(method, f"{path}?path=in/new.jpg")) == (404, "not_found")
        close_imports(operator)
    report = run_import(http, upload(http, folder), dry_run=False, overwrite=True)
    close_imports(http)
    assert report["objects"] == {"added": 1, "updated": 1}
    assert catalog.get("new").tags == ((TAG,) if viewer.tag else ())
    assert catalog.get("shared").metadata["insured value"] == METADATA["insured value"]
    assert [catalog.get(id) for id in THEIRS] == before


def test_a_public_tag_hides_the_other_objects_from_visitors(tenants, redis_url):
    folder = tenants.keyring.folder
    options = ["--keys", folder, "--redis", redis_url, "--public-search", "--public-tag", TAG]
    with Server(folder.parent / "catalog", *options) as server, browser_of(server.url) as http:
        assert http.get("/v1/status").json()["objects"] == 2
        assert_missing(lambda id: http.get(f"/v1/thumbnails/{id}"))
        ours, theirs = (search(http, tenants.photos[id]) for id in ("ours", "theirs"))
        assert ours.json()["object"] == "ours" and "theirs" not in ours.text + theirs.text
        with stream_to(server.url, visitor="v" * 16) as stream:
            asked = stream.ask(**opening(packed(tenants.photos["theirs"], 120), g=OTHER_TAG))
        assert asked["code"] == "forbidden"


def test_the_checks_notice_a_leak(tenants):
    with tenants.http(OPERATOR) as operator:
        whole = operator.get("/v1/objects").json()
    assert whole["objects"][0]["metadata"] == METADATA != PUBLIC
    for viewer in VIEWERS:
        with pytest.raises(AssertionError):
            viewer.check(whole)
