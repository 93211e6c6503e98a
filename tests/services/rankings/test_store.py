"""Redis as people run it."""

import shutil
import sys
from pathlib import Path

import pytest
import redis

from bestfirst import RequestError
from bestfirst_services.rankings import store
from bestfirst_services.rankings.publisher import Publisher
from tests.services.rankings.test_subscriptions import Reader, result
from tests.support.processes import bestfirst, free_port, wait_for
from tests.support.redis_servers import local_redis


def user(port, rights):
    redis.Redis(port=port, protocol=2).execute_command(f"ACL SETUSER app on >hunter2 {rights}")
    return f"redis://app:hunter2@127.0.0.1:{port}"


@pytest.fixture(params=["ours", pytest.param("redis-server-6", marks=pytest.mark.cluster)])
def port(request):
    program = None
    if request.param != "ours":
        program = shutil.which(request.param, path=Path(sys.executable).parent)
        if not program:
            pytest.skip("`scripts/get.sh redis_6` could not get Redis 6")
    with local_redis(program=program) as port:
        yield port


def test_subscriptions_need_no_dangerous_command_and_no_other_key(port, monkeypatch):
    monkeypatch.setattr(store, "FEED_LENGTH", 3)
    url = user(port, "~bestfirst:* +@all -@dangerous")
    store.check_server(url)
    reader, publisher = Reader(url), Publisher(url, 60)
    publisher.publish([result("q", object="vase")])
    assert [update["object"] for update in reader.until("q")] == ["vase"]
    assert [update["object"] for update in Reader(url, query_id="q").until("q")] == ["vase"]
    publisher.publish([result(f"q{number}") for number in range(5)])
    Reader(url, query_id="q4").until("q4")
    late = Reader(url, after=reader.subscriber.after).until("q4")
    assert [(u["query_id"], "gap" in u) for u in late] == [
        ("q2", True),
        ("q3", False),
        ("q4", False),
    ]
    assert publisher.problem is None


@pytest.mark.parametrize("rights", ["~other:* +@all", "~* +@all -@scripting", "~* +@all -@stream"])
def test_a_user_with_too_few_rights_is_told_which_it_needs(port, rights):
    url = user(port, rights)
    with pytest.raises(RequestError, match=r"NoPermissionError.*~bestfirst:"):
        store.check_server(url)
    publisher = Publisher(url, 60)
    assert "~bestfirst:*" in wait_for(lambda: publisher.problem)


def test_serve_refuses_a_redis_that_refuses_it_but_waits_for_one_that_is_away(tmp_path):
    with local_redis() as port:
        url = user(port, "~* +@all").replace("hunter2", "hunter3")
        ports = ["--port", free_port(), "--http-port", free_port()]
        run = bestfirst("serve", *ports, "--redis", url, cwd=tmp_path)
    assert (run.returncode, "password" in run.stderr, "hunter" in run.stderr) == (1, True, False)
    assert not list(tmp_path.iterdir())
    store.check_server(url)
