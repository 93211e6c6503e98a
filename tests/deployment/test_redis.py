"""Rankings on a Redis with a password, with TLS, and on a cluster that loses nodes."""

import json
import uuid
from contextlib import ExitStack

import pytest

from bestfirst_services.rankings import store
from bestfirst_services.rankings.publisher import Publisher
from tests.deployment.redis_cluster import QUOTED_PASSWORD, Node, make_certificate, redis_cluster
from tests.services.rankings.test_publisher import publication
from tests.support.processes import wait_for

pytestmark = pytest.mark.cluster


def publish_some(publisher):
    """Enough queries to reach every node."""
    ids = [uuid.uuid4().hex for _ in range(40)]
    publisher.publish([publication(query_id, 1, "match", vase=1) for query_id in ids])
    return ids


def assert_stored_once(url, ids):
    reader = store.connect(url, 10)

    def on_feed():
        fed = [json.loads(row[b"update"])["query_id"] for _, row in reader.xrange(store.FEED)]
        return [query_id for query_id in fed if query_id in ids]

    wait_for(lambda: len(on_feed()) >= len(ids))
    assert on_feed() == ids
    assert {reader.xlen(store.query_key(query_id, "updates")) for query_id in ids} == {1}


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("tls"))


@pytest.fixture(scope="module")
def secured(certificate):
    with ExitStack() as stack:
        yield Node(stack, certificate=certificate)


def test_one_server_with_a_password_and_tls(secured):
    assert_stored_once(secured.url, publish_some(Publisher(secured.url, 60)))


def test_a_wrong_password_is_reported_and_not_repeated(secured, caplog):
    publisher = Publisher(secured.url.replace(QUOTED_PASSWORD, "mistyped"), 60)
    assert "Authentication" in wait_for(lambda: publisher.problem)
    assert "mistyped" not in caplog.text + publisher.problem


def test_an_unknown_authority_is_refused(secured):
    with pytest.raises(store.FAILURES, match="CERTIFICATE_VERIFY_FAILED"):
        store.connect(secured.url.partition("?")[0], 10)


def test_the_feed_never_runs_ahead_of_the_history_on_a_frozen_node():
    """A subscriber reads a query's history once, and then only what is new on the feed."""
    with redis_cluster(patience_ms=60_000) as nodes:
        publisher, reader = Publisher(nodes[0].url, 60), store.connect(nodes[0].url, 10)
        earlier = publish_some(publisher)
        assert_stored_once(nodes[0].url, earlier)
        frozen = next(n for n in nodes if n.port != reader.get_node_from_key(store.FEED).port)
        frozen.process.suspend()
        ids = publish_some(publisher)
        wait_for(lambda: publisher.problem)
        fed_while_frozen = reader.xlen(store.FEED)
        frozen.process.resume()
        assert fed_while_frozen == len(earlier)
        assert_stored_once(nodes[0].url, ids)


def test_writing_goes_on_after_the_node_that_the_url_names_has_died(certificate):
    with redis_cluster(certificate=certificate, standbys=1) as (named, other, _, standby):
        publisher = Publisher(named.url, 60)
        assert_stored_once(other.url, publish_some(publisher))
        named.process.kill()
        ids = publish_some(publisher)
        wait_for(lambda: publisher.problem)
        wait_for(lambda: standby.client.info()["role"] == "master" and not publisher.problem)
        assert_stored_once(other.url, ids)
