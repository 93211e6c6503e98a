import json
import os
import pty
import socket
import subprocess
import sys

import pytest

from bestfirst import Catalog
from bestfirst_cli.terminal import printable
from tests.support.processes import COMMAND, bestfirst, environment, free_port


def lines(run):
    return [json.loads(line) for line in run.stdout.splitlines()]


def assert_one_sentence(run, words, status=1):
    assert run.returncode == status
    assert words in run.stderr
    assert len(run.stderr.splitlines()) == 1


def test_json_has_the_promised_fields_and_watch_follows(server, known_photos, stranger):
    run = bestfirst("search", known_photos[0], stranger, "--server", server.address, "--json")
    known, unknown = lines(run)
    assert run.returncode == 0
    assert (known["photo"], known["object"]) == (str(known_photos[0]), known_photos[0].parent.name)
    assert (unknown["verdict"], unknown["object"]) == ("no_match", None)
    promised = "query_id ranking metadata outline shape features_sent bytes_sent elapsed_ms"
    assert set(promised.split()) <= known.keys()
    watched = lines(bestfirst("watch", unknown["query_id"], "--server", server.address, "--json"))
    assert [update["sequence"] for update in watched] == list(range(1, len(watched) + 1))
    assert watched[-1]["ranking"] == unknown["ranking"]


def test_bad_photos_do_not_stop_the_others(server, known_photos, tmp_path):
    whole = known_photos[0].read_bytes()
    bad = {"empty.jpg": b"", "cut.jpg": whole[: len(whole) // 2], "text.jpg": b"hello"}
    for name, data in bad.items():
        (tmp_path / name).write_bytes(data)
    names = [*bad, "missing.jpg"]
    run = bestfirst("search", *names, known_photos[0], "--server", server.address, cwd=tmp_path)
    assert run.returncode == 1
    assert all(name in line for name, line in zip(names, run.stderr.splitlines(), strict=True))
    assert f"match {known_photos[0].parent.name}" in run.stdout


def test_add_then_search_needs_no_options_and_one_photo_is_a_catalog(sample, tmp_path):
    photo = min(sample.glob("catalog/*/*.jpg"))
    assert_one_sentence(bestfirst("search", photo, cwd=tmp_path), "bestfirst add")
    assert not list(tmp_path.iterdir())
    assert bestfirst("add", photo, "--id", "only", cwd=tmp_path).returncode == 0
    assert lines(bestfirst("search", photo, "--json", cwd=tmp_path))[0]["object"] == "only"


def test_an_empty_catalog_says_so(known_photos, tmp_path):
    Catalog(tmp_path / "empty").close()
    run = bestfirst("search", known_photos[0], "--catalog", tmp_path / "empty")
    assert_one_sentence(run, "empty")


def test_status_tells_a_server_from_none(server):
    assert bestfirst("status", "--server", server.address).returncode == 0
    nowhere = f"tcp://127.0.0.1:{free_port()}"
    assert_one_sentence(bestfirst("status", "--server", nowhere), "No server answers")


@pytest.mark.parametrize("wrong", [["--catalog", "a", "--server", "b"], ["--method", "guess"]])
def test_wrong_usage_exits_with_2(wrong):
    assert bestfirst("search", "a.jpg", *wrong).returncode == 2


def test_a_terminal_shows_the_ranking_changing_in_place(server, stranger):
    ours, theirs = pty.openpty()
    command = [*COMMAND, "search", stranger, "--server", server.address, "--max-bytes", "600"]
    subprocess.run(command, stdout=theirs, env=environment(TERM="xterm"), check=True)
    shown = os.read(ours, 65536).decode()
    assert "searching" in shown
    assert "\x1b[2K" in shown  # erases a line


def test_control_characters_stay_text():
    assert printable("é\x1b[2J\n\x9b") == r"é\x1b[2J\n\x9b"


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


def test_keys_are_created_listed_and_revoked(tmp_path):
    assert bestfirst("keys", "create", "desk", "--role", "admin", cwd=tmp_path).returncode == 0
    astray = bestfirst("keys", "create", "phone", "--out", "nowhere/phone.key", cwd=tmp_path)
    assert_one_sentence(astray, "nowhere/phone.key")
    listed = lines(bestfirst("keys", "list", "--json", cwd=tmp_path))
    assert listed == [{"name": "desk", "role": "admin"}]
    assert bestfirst("keys", "revoke", "desk", cwd=tmp_path).returncode == 0
    assert_one_sentence(bestfirst("keys", "revoke", "desk", cwd=tmp_path), "no key 'desk'")
