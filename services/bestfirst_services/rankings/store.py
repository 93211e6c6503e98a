"""Reaching Redis, and the names of our keys in it."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from itertools import starmap
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.cluster import ClusterNode
from redis.exceptions import (
    AuthenticationError,
    ClusterCrossSlotError,
    NoPermissionError,
    RedisClusterException,
    RedisError,
)
from redis.retry import Retry

from bestfirst_proto.errors import RequestError

FAILURES = (RedisError, RedisClusterException, OSError)

FEED = "bestfirst:{feed}"
FEED_LOG = f"{FEED}:log"
"""A hash that outlasts the feed, so that each entry can name the id of the one before it."""
FEED_LENGTH, FEED_BYTES = 10_000, 24 * 1024 * 1024
"""More would let a subscriber fall further behind, and take more of Redis's memory."""
LOST = f"{10**18}-0"
"""An entry's `previous` after updates were lost. It exceeds every id, so readers see a gap."""

ScriptCall = tuple[Any, ...]
"""A script's arguments: how many keys, the keys, and the rest."""

_cluster_nodes: dict[str, list[tuple[str, int]]] = {}
"""The nodes last seen behind each URL, for when the one that it names is down."""


def query_key(query_id: str, part: str, second_owner: str | None = None) -> str:
    """An id's keys are those of its first owner. Anyone else who uses the id gets their own."""
    key = f"bestfirst:query:{{{query_id}}}:{part}"
    return key if second_owner is None else f"{key}:{second_owner}"


def feed_state_key(query_id: str, owner: str) -> str:
    return f"{FEED}:state:{query_id}:{owner}"


def check_url(url: str) -> None:
    try:
        redis.Redis.from_url(url)
    except ValueError, TypeError:
        # The URL may hold a password, so it is not repeated.
        raise RequestError(
            "The Redis URL is wrong; it looks like redis://HOST:6379, rediss://... or unix://PATH."
        ) from None


def check_server(url: str) -> None:
    """Raise if Redis is there and will never do. One that is away may still come."""
    check_url(url)
    try:
        with closing(connect(url, 1.0)) as client:
            try_out(client)
    except FAILURES as error:
        if _is_refusal(error):
            raise RequestError(problem_with(error)) from None


def try_out(client: Any) -> None:
    """Raise unless this user may run scripts on our streams."""
    client.xlen(FEED)
    client.eval("return redis.call('XLEN', KEYS[1])", 1, FEED)


def problem_with(error: Exception) -> str:
    if _is_refusal(error):
        return (
            f"Redis refuses us ({type(error).__name__}: {str(error).rstrip('. ')}), so there can "
            "be no subscriptions; it must be Redis 6 or later, and the URL's user needs its "
            "password and the rights `~bestfirst:* +@all -@dangerous`."
        )
    return f"Redis fails ({type(error).__name__}), so subscriptions are paused."


def _is_refusal(error: Exception) -> bool:
    is_denied = isinstance(error, AuthenticationError | NoPermissionError)
    return is_denied or str(error).startswith("unknown command")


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
        # Only a cluster refuses keys of two slots. INFO would tell too, but is often denied.
        client.exists(FEED, query_key("", "state"))
        return client
    except ClusterCrossSlotError:
        pass
    except redis.ConnectionError, redis.TimeoutError:
        if url not in _cluster_nodes:
            raise
        others = list(starmap(ClusterNode, _cluster_nodes[url]))
    client.close()
    client = redis.RedisCluster.from_url(url, startup_nodes=others, **options)
    _cluster_nodes[url] = [(node.host, node.port) for node in client.get_nodes()]
    return client


def run_script(client: Any, digest: str, rounds: Sequence[Sequence[ScriptCall]]) -> None:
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


def _run_on(node: Any, digest: str, runs: Sequence[ScriptCall]) -> None:
    """As a pipeline would, whose own bookkeeping takes longer than Redis does."""
    connection = node.connection_pool.get_connection()
    try:
        commands = [("EVALSHA", digest, *run) for run in runs]
        connection.send_packed_command(connection.pack_commands(commands))
        for _ in runs:
            connection.read_response()
    except BaseException:
        connection.disconnect()  # the other replies are still to come
        raise
    finally:
        node.connection_pool.release(connection)
