import socket
import sys

import pytest

from tests.support.commands import assert_one_sentence
from tests.support.processes import bestfirst, free_port


def test_status_tells_a_server_from_none(server):
    assert bestfirst("status", "--server", server.address).returncode == 0
    nowhere = f"tcp://127.0.0.1:{free_port()}"
    assert_one_sentence(bestfirst("status", "--server", nowhere), "No server answers")


def test_serve_changes_nothing_when_it_cannot_start(tmp_path):
    ports = ["--port", free_port(), "--http-port", free_port()]
    with socket.create_server(("127.0.0.1", ports[1])):
        assert_one_sentence(bestfirst("serve", *ports, cwd=tmp_path), "in use")
    assert_one_sentence(bestfirst("serve", *ports, "--host", "0.0.0.0", cwd=tmp_path), "needs keys")
    run = bestfirst("serve", *ports, "--redis", "http://:hunter2@127.0.0.1", cwd=tmp_path)
    assert_one_sentence(run, "Redis URL")
    assert "hunter2" not in run.stderr
    assert not list(tmp_path.iterdir())


def test_without_redis_it_says_how_to_get_one(tmp_path, monkeypatch):
    from bestfirst_cli.supervisor import UnavailableError, find_redis

    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    with pytest.raises(UnavailableError, match="apt install redis-server"):
        find_redis()
    (tmp_path / "valkey-server").touch(0o755)
    assert find_redis() == str(tmp_path / "valkey-server")
