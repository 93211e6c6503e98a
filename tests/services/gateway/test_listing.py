"""What only a caller who may list the catalog gets to know, over HTTP and on the wire."""

import pytest

from bestfirst import Catalog, Client, RequestError
from bestfirst_proto.credentials import Credentials
from bestfirst_proto.limits import MAX_TOP_WITHOUT_LISTING
from bestfirst_proto.scope import Scope
from bestfirst_services.keyring import Keyring
from tests.support.gateways import browser_of, refused, search
from tests.support.pictures import picture
from tests.support.processes import Server, wait_for

COUNT = MAX_TOP_WITHOUT_LISTING + 3
EVERY_ID = {"top": 1000, "method": "vote", "early_stop": False}


@pytest.fixture(scope="module")
def served(known_photos, redis_url, tmp_path_factory):
    folder = tmp_path_factory.mktemp("listing")
    with Catalog(folder / "catalog") as catalog:
        catalog.add("box", known_photos[0], tags=["hall"])
        for number in range(1, COUNT):
            catalog.add(str(number), picture(number))
    keyring = Keyring.ensure(folder / "keys")
    keys = {role: Credentials.read(keyring.create(role, role)) for role in ("admin", "search")}
    options = ["--keys", keyring.folder, "--public-search", "--redis", redis_url]
    with Server(folder / "catalog", *options) as server:
        server.keys, server.keys_folder = keys, keyring.folder
        yield server


@pytest.fixture(params=["admin", "search", "visitor"])
def role(request):
    return request.param


@pytest.fixture
def http(served, role):
    with browser_of(served.url, role in served.keys and served.keys[role].token) as client:
        yield client


def test_only_an_admin_gets_a_long_ranking(served, role, http, stranger):
    lengths = {len(search(http, stranger, **EVERY_ID).json()["ranking"])}
    if role in served.keys:
        with Client(served.address, key=served.keys[role]) as client:
            updates = list(client.stream(stranger, **EVERY_ID))
            lengths.add(max(len(u.ranking) for u in [*updates, *client.watch(updates[0].query_id)]))
    assert lengths == {COUNT if role == "admin" else MAX_TOP_WITHOUT_LISTING}


def test_a_wrong_tag_is_an_error_and_only_an_admin_learns_the_right_one(
    served, role, http, stranger
):
    answer = search(http, stranger, tag="Hall")
    assert refused(answer) == (400, "bad_request")
    messages = [answer.json()["message"]]
    if role in served.keys:
        with Client(served.address, key=served.keys[role]) as client:
            with pytest.raises(RequestError) as error:
                client.search(stranger, tag="hal", query_id=role)
            messages += [str(error.value), next(client.watch(role)).error]
    assert all(message.startswith("No object has the tag") for message in messages)
    assert {"hall" in message for message in messages} == {role == "admin"}


def test_an_admin_of_one_tag_learns_no_other(served, stranger):
    key = Keyring(served.keys_folder).create("tenant", "admin", scope=Scope("halls"))
    with browser_of(served.url, Credentials.read(key).token) as http:
        wait_for(lambda: http.get("/v1/status").is_success)
        message = search(http, stranger).json()["message"]
    assert "'halls'" in message and "'hall'" not in message


def test_only_an_admin_learns_the_names_of_an_objects_files(role, http, known_photos):
    answer = http.get("/v1/thumbnails/box", params={"view": "x"})
    assert refused(answer) == (404, "not_found")
    assert (known_photos[0].name in answer.text) == (role == "admin")


def test_a_catalog_names_the_nearest_tag_that_is_still_in_use(tmp_path):
    with Catalog(tmp_path) as catalog:
        catalog.add("a", picture(1), tags=["HALL 1"])
        catalog.add("b", picture(2), tags=["hall 2"])
        assert catalog.search(picture(2), tag="hall 2").object == "b"
        catalog.remove("b")
        with pytest.raises(RequestError, match="'hall 2'; the nearest is 'HALL 1'"):
            catalog.search(picture(2), tag="hall 2")
