"""Reaching Redis, and the names of our keys in it."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import starmap
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.cluster import ClusterNode
from redis.exceptions import RedisClusterException, RedisError
from redis.retry import Retry

from bestfirst_proto.errors import RequestError

FAILURES = (RedisError, RedisClusterException, OSError)

FEED = "bestfirst:{feed}"
FEED_LENGTH = 10_000
"""Roughly how many updates a subscriber may fall behind before it misses some."""

Run = tuple[Any, ...]
"""A script's arguments: how many keys, the keys, and the rest."""

_cluster_nodes: dict[str, list[tuple[str, int]]] = {}
"""The nodes last seen behind each URL, for when the one that it names is down."""


def query_key(query_id: str, part: str) -> str:
    return f"bestfirst:query:{{{query_id}}}:{part}"


def feed_state_key(query_id: str) -> str:
    return f"{FEED}:state:{query_id}"


def check_url(url: str) -> None:
    try:
        redis.Redis.from_url(url)
    except (ValueError, TypeError):
        # The URL may hold a password, so it is not repeated.
        raise RequestError(
            "The Redis URL is wrong; it looks like redis://HOST:6379, rediss://... or unix://PATH."
        ) from None


def connect(url: str, timeout: float) -> Any:
    """A client for the server or cluster at `url` that never retries by itself."""
    options: dict[str, Any] = {
        "socket_timeout": timeout,
        "socket_connect_timeout": timeout,
        "retry": Retry(NoBackoff(), 0),
        "protocol": 2,
    }
    client: Any = redis.Redis.from_url(url, **options)
    others = []
    try:
        if not client.info("cluster").get("cluster_enabled"):
            return client
    except (redis.ConnectionError, redis.TimeoutError):
        if url not in _cluster_nodes:
            raise
        others = list(starmap(ClusterNode, _cluster_nodes[url]))
    client.close()
    client = redis.RedisCluster.from_url(url, startup_nodes=others, **options)
    _cluster_nodes[url] = [(node.host, node.port) for node in client.get_nodes()]
    return client


def run_script(client: Any, digest: str, rounds: Sequence[Sequence[Run]]) -> None:
    """Run a loaded script many times. No run starts before those of earlier rounds have ended."""
    if isinstance(client, redis.Redis):
        _run_on(client, digest, [run for runs in rounds for run in runs])
        return
    # A cluster's own pipeline would wait out a frozen node once for every command.
    for runs in rounds:
        shares = defaultdict(list)
        for run in runs:
            shares[client.get_redis_connection(client.get_node_from_key(run[1]))].append(run)
        for node, share in shares.items():
            _run_on(node, digest, share)


def _run_on(node: Any, digest: str, runs: Sequence[Run]) -> None:
    pipeline = node.pipeline(transaction=False)
    for run in runs:
        pipeline.execute_command("EVALSHA", digest, *run)
    pipeline.execute()
