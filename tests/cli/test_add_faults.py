"""`add` and `remove` as real processes that are killed, run out of space, or run at once."""

import json
import resource
import signal
import subprocess
import sys

import pytest
from PIL import Image

from bestfirst import Catalog
from bestfirst_common.importing.gathering import gather
from tests.support.catalogs import contents
from tests.support.pictures import picture, write_pictures
from tests.support.postgres import location, postgres_server  # noqa: F401
from tests.support.processes import COMMAND, environment

OBJECTS = 30


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return write_pictures(tmp_path_factory.mktemp("p"), {f"{n:02}.jpg": n for n in range(OBJECTS)})


@pytest.fixture(scope="module")
def whole(photos, tmp_path_factory):
    """What an undisturbed run makes."""
    carry_on(photos, folder := tmp_path_factory.mktemp("whole"))
    return contents(folder)


def start(*arguments, limits=()):
    def limit():
        for kind, most in limits:
            resource.setrlimit(kind, (most, most))

    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.Popen(command, env=environment(), preexec_fn=limit, **pipes)


def carry_on(photos, place):
    with Catalog(place) as catalog:
        assert not any(one.errors for one in catalog.add_many(gather([photos]).entries))


def acknowledged(output):
    return {row["id"] for row in map(json.loads, output.splitlines()) if "id" in row}


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_an_interrupted_add_keeps_what_it_acknowledged(photos, whole, location, number):  # noqa: F811
    with start("add", photos, "--catalog", location, "--json") as adding:
        first = adding.stdout.readline()
        adding.send_signal(number)
        output, errors = first + adding.stdout.read(), adding.stderr.read()
    kept = contents(location)
    assert "Traceback" not in errors
    assert set() < acknowledged(output) <= kept.keys()
    assert kept == {id: whole[id] for id in kept}
    carry_on(photos, location)
    assert contents(location) == whole


DIE_BEFORE_COMMIT = """
import os, sys, sqlalchemy
from bestfirst_cli.main import main

@sqlalchemy.event.listens_for(sqlalchemy.Engine, "after_cursor_execute")
def die(connection, cursor, statement, *_):
    if statement.startswith("DELETE FROM photos"):
        os.kill(os.getpid(), 9)
main()
"""


def test_a_remove_killed_half_way_removes_nothing(photos, whole, location):  # noqa: F811
    carry_on(photos, location)
    command = [sys.executable, "-c", DIE_BEFORE_COMMIT, "remove", "00", "01", "--catalog", location]
    assert subprocess.run(command).returncode == -signal.SIGKILL
    assert contents(location) == whole


def test_a_full_disk_stops_add_with_one_sentence(photos, whole, tmp_path):
    no_room = [(resource.RLIMIT_FSIZE, 1_000_000)]
    adding = start("add", photos, "--catalog", tmp_path, "--json", limits=no_room)
    output, errors = adding.communicate()
    assert adding.returncode == 1
    assert errors.startswith("Cannot write to the catalog") and errors.count("\n") == 1
    assert 0 < len(acknowledged(output)) < OBJECTS
    assert contents(tmp_path) == {id: whole[id] for id in acknowledged(output)}
    carry_on(photos, tmp_path)
    assert contents(tmp_path) == whole


def test_two_adds_at_once_both_succeed(photos, whole, location):  # noqa: F811
    both = [start("add", photos, "--catalog", location, "--json") for _ in range(2)]
    summaries = [json.loads(one.communicate()[0].splitlines()[-1])["summary"] for one in both]
    assert [one.returncode for one in both] == [0, 0]
    assert sum(summary["objects"]["added"] for summary in summaries) == OBJECTS
    assert contents(location) == whole
    with Catalog(location) as catalog:
        assert catalog.search(picture(7)).object == "07"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
def test_inputs_past_the_limits_are_refused_under_a_cap_on_memory(tmp_path):
    folder = write_pictures(tmp_path / "p", {"wordy/a.jpg": 1})
    Image.new("1", (13_000, 13_000)).save(folder / "wide.png")
    for name in ("long.tif", "wordy/metadata.json"):
        with (folder / name).open("wb") as file:
            file.truncate(3 * 1024**3)  # sparse
    caps = [(resource.RLIMIT_DATA, 600 * 1024**2), (resource.RLIMIT_CPU, 20)]
    _, errors = start("add", folder, "--catalog", tmp_path / "c", limits=caps).communicate()
    causes = ["larger than 4 MB", "larger than 1 GB", "more than 160 megapixels"]
    assert all(cause in line for cause, line in zip(causes, errors.splitlines(), strict=True))
