import secrets

import pytest
from fastapi import Request

from bestfirst import AccessError, BusyError, RequestError
from bestfirst_services.gateway import limits
from bestfirst_services.gateway.access import Access
from bestfirst_services.gateway.exposure import allowed_origins, check_exposure
from bestfirst_services.gateway.quotas import ADMIN, Caller, RateLimit, Slots
from bestfirst_services.gateway.refusals import RateError
from bestfirst_services.keyring import Keyring
from bestfirst_services.settings import Settings
from tests.support.gateways import browser_of, events, refused, search, uploads
from tests.support.processes import wait_for

OPEN_TO_SEARCHERS = (
    "/v1/search",
    "/v1/status",
    "/v1/thumbnails/",
    "/v1/events",
    "/v1/queries/",
    "/v1/previews",
    "/v1/misses",
)


def visitor_of(server, address):
    headers = {"Bestfirst-Visitor": secrets.token_hex(12), "X-Forwarded-For": address}
    return browser_of(server.url, headers=headers)


@pytest.mark.parametrize(
    ("settings", "error", "words"),
    [
        ({"host": "0.0.0.0", "keys": None}, AccessError, "needs keys"),
        ({"host": "0.0.0.0"}, AccessError, "needs TLS"),
        ({"behind_proxy": True, "keys": None}, AccessError, "--behind-proxy needs keys"),
        ({"public_search": True, "keys": None}, AccessError, "--public-search needs keys"),
        ({"tls_cert": "missing.pem"}, RequestError, "missing.pem"),
        ({"tls_key": __file__}, RequestError, "--tls-cert"),
        ({"tls_cert": __file__, "tls_key": __file__}, RequestError, "PEM"),
        *(
            ({"allow_origin": [site]}, RequestError, "one site")
            for site in ("*", "null", "example.org", "https://*.example.org", "https://a.org/app")
        ),
    ],
)
def test_unsafe_settings_do_not_start(settings, error, words, tmp_path):
    with pytest.raises(error, match=words):
        check_exposure(Settings(**{"keys": Keyring.ensure(tmp_path).folder, **settings}))


@pytest.mark.parametrize("given", [str, str.split], ids=["to a service", "through serve"])
def test_origins_are_spelled_as_browsers_do(given):
    settings = Settings(allow_origin=given("HTTPS://App.example.org:443/, http://localhost:3000"))
    assert allowed_origins(settings) == {"https://app.example.org", "http://localhost:3000"}


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example:7480"},
        {"Host": "localhost.example"},
        {"Origin": "https://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_other_sites_cannot_use_a_loopback_server(http, known_photos, headers):
    added = http.post("/v1/objects?id=planted", files=uploads(known_photos[0]), headers=headers)
    assert refused(added) == refused(http.get("/v1/objects", headers=headers)) == (403, "forbidden")
    assert http.get("/v1/objects/planted").status_code == 404


def test_the_servers_own_page_and_links_to_it_are_let_in(http, server):
    for host in ("localhost", f"[::1]:{server.http_port}"):
        assert http.get("/v1/tags", headers={"Host": host, "Origin": f"http://{host}"}).is_success
    page = http.get("/", headers={"Sec-Fetch-Site": "cross-site"})
    assert "default-src 'none'" in page.raise_for_status().headers["Content-Security-Policy"]


def test_every_other_route_needs_an_admin(guarded, admin, new_key):
    routes = [
        (method, path)
        for path, methods in admin.get("/openapi.json").json()["paths"].items()
        for method in methods
        if not path.startswith((*OPEN_TO_SEARCHERS, "/healthz", "/readyz"))
    ]
    assert len(routes) >= 11
    for http, expected in [
        (browser_of(guarded.url, new_key()[1]), (403, "forbidden")),
        (browser_of(guarded.url, "wrong"), (401, "unauthorized")),
        (visitor_of(guarded, "192.0.2.1"), (401, "unauthorized")),
    ]:
        with http:
            assert {refused(http.request(method, path)) for method, path in routes} == {expected}


@pytest.mark.parametrize("kind", ["keys", "visitors"])
def test_callers_see_only_their_own_queries(kind, stocked, admin, new_key, known_photos):
    def caller():
        is_keyed = kind == "keys"
        return (
            browser_of(stocked.url, new_key()[1]) if is_keyed else visitor_of(stocked, "192.0.2.2")
        )

    photo = known_photos[0]
    with (
        caller() as one,
        caller() as other,
        events(other, "/v1/events") as others_feed,
        events(admin, "/v1/events") as whole_feed,
    ):
        ones, others = (search(http, photo).json()["query_id"] for http in (one, other))
        assert next(others_feed)[1]["query_id"] == others
        # Late updates of earlier tests' queries may come first.
        assert any(update["query_id"] == ones for _, update in whole_feed)
        path = f"/v1/queries/{ones}/events"
        with events(one, path) as stream:
            assert list(stream)[-1][1]["object"] == photo.parent.name
        assert one.get(f"/v1/thumbnails/{photo.parent.name}").is_success


def test_revoking_a_key_ends_its_stream_and_no_token_is_logged(stocked, new_key, known_photos):
    name, token = new_key()
    with browser_of(stocked.url, token) as http:
        id = search(http, known_photos[0]).json()["query_id"]
        with events(http, "/v1/queries/not-yet/events") as stream:
            stocked.keyring.revoke(name)
            assert list(stream) == []
        assert refused(search(http, known_photos[0])) == (401, "unauthorized")
    assert any(id in line and '"gateway"' in line for line in stocked.output.splitlines())
    assert token not in stocked.output and stocked.token not in stocked.output


def test_a_visitor_is_limited_by_the_address_that_the_proxy_saw(stocked, admin, known_photos):
    def ask(http):
        # Each claims a new identity, and a new address of its /64.
        forwarded = f"192.0.2.{secrets.randbelow(255)}, 2001:db8::{secrets.token_hex(2)}"
        answer = http.post("/v1/search", headers={"X-Forwarded-For": forwarded})
        return answer.status_code == 429 and [answer]

    with browser_of(stocked.url) as hasty, visitor_of(stocked, "2001:db8:1::1") as calm:
        [answer] = wait_for(lambda: ask(hasty))
        assert (refused(answer), answer.headers["Retry-After"]) == ((429, "rate"), "1")
        assert (
            search(calm, known_photos[0]).is_success and search(admin, known_photos[0]).is_success
        )
        too_much = bytes(limits.MAX_VISITOR_UPLOAD_BYTES)
        assert refused(calm.post("/v1/search", files={"photo": too_much})) == (413, "limit")
        assert refused(hasty.get("/v1/events")) == (400, "bad_request")


def test_the_rate_limit_refills_and_its_table_is_bounded(monkeypatch):
    monkeypatch.setattr(limits, "MAX_ADDRESSES", 10)
    now = 0.0
    rate = RateLimit(lambda: now)
    rate.spend("hasty", limits.VISITOR_BURST)
    for number in range(100):
        rate.spend(f"passer-by {number}", 1)
        with pytest.raises(RateError):
            rate.spend("hasty", 1)
    assert len(rate) == 10
    now += 1
    rate.spend("hasty", limits.VISITOR_SEARCHES_A_SECOND)


def test_a_visitor_pays_for_a_photo_that_is_slow_to_read():
    now = 0.0
    rate = RateLimit(lambda: now)
    rate.spend("a", 1)
    with rate.timing(Caller("visitor", account="a")):
        now += 10
    with pytest.raises(RateError):
        rate.spend("a", 1)


def test_visitors_and_one_key_leave_room_for_others():
    slots, key = Slots("searches", 4, 1), Caller("search", account="key")
    one, two, three = (Caller("visitor", account=address) for address in "abc")
    with slots.holding(one), pytest.raises(RateError):
        slots.check(one)
    with slots.holding(one), slots.holding(two), pytest.raises(BusyError, match="server"):
        slots.check(three)
    with slots.holding(key), slots.holding(key), slots.holding(ADMIN), pytest.raises(RateError):
        slots.check(key)
    assert slots.taken() == 0


@pytest.mark.parametrize(
    ("hops", "lines", "address"),
    [
        (1, ["203.0.113.9, 192.0.2.1"], "192.0.2.1"),
        (2, ["203.0.113.9,192.0.2.1,198.51.100.7"], "192.0.2.1"),
        (2, ["203.0.113.9, 192.0.2.1", "198.51.100.7"], "192.0.2.1"),
        (2, ["192.0.2.1"], "192.0.2.1"),
        (1, ["192.0.2.1:50123"], "192.0.2.1"),
        (1, ["[2001:db8::1]:50123"], "2001:db8::/64"),
    ],
)
def test_the_visitor_is_the_first_address_that_proxies_added(hops, lines, address, tmp_path):
    settings = Settings(behind_proxy=True, public_search=True, proxy_hops=hops)
    headers = [(b"x-forwarded-for", line.encode()) for line in lines]
    request = Request({"type": "http", "headers": headers})
    assert Access(settings, Keyring.ensure(tmp_path)).identify(request, 1).account == address
