"""Reaching Redis, and the names of our keys in it."""

from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.exceptions import RedisClusterException, RedisError
from redis.retry import Retry

from bestfirst_proto.errors import RequestError

FAILURES = (RedisError, RedisClusterException, OSError)

FEED = "bestfirst:{feed}"
FEED_LENGTH = 10_000
"""Roughly how many updates a subscriber may fall behind before it misses some."""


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
    if not client.info("cluster").get("cluster_enabled"):
        return client
    client.close()
    return redis.RedisCluster.from_url(url, **options)
