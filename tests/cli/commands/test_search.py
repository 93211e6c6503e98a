import csv
import io
import json
import os
import pty
import shutil
import subprocess

import pytest

from bestfirst import Catalog
from tests.support.commands import assert_one_sentence, lines, run
from tests.support.processes import COMMAND, bestfirst, environment
from tests.support.videos import write_video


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


def test_a_folder_gives_a_sheet_with_a_row_for_each_photo(sample, known_photos, stranger, tmp_path):
    known = known_photos[0]
    with Catalog(tmp_path / "bestfirst-catalog") as catalog:
        views = sorted((sample / "catalog" / known.parent.name).iterdir())
        catalog.add("1987.10", views, metadata={"Title": '=Café "Été", 1', "room": 4})
    (tmp_path / "@in/deeper").mkdir(parents=True)
    shutil.copy(known, tmp_path / "@in/deeper/a.jpg")
    shutil.copy(stranger, tmp_path / "@in/b.jpg")
    for name in ("cut.jpg", "notes.txt", ".hidden.jpg", "b.nef"):
        (tmp_path / "@in" / name).write_text("hello")
    done = subprocess.run(
        [*COMMAND, "search", "@in", "missing.jpg", "--csv"],
        cwd=tmp_path,
        env=environment(PYTHONIOENCODING="ascii"),
        capture_output=True,
    )
    assert done.returncode == 1 and b"1 raw file" in done.stderr
    assert done.stdout.startswith(b"\xef\xbb\xbf")
    rows = list(csv.DictReader(io.StringIO(done.stdout.decode("utf-8-sig"))))
    assert [(row["photo"], row["verdict"], row["object"]) for row in rows] == [
        ("'@in/b.jpg", "no_match", ""),
        ("'@in/cut.jpg", "failed", ""),
        ("'@in/deeper/a.jpg", "match", "'1987.10"),
        ("missing.jpg", "failed", ""),
    ]
    assert "cut.jpg" in rows[1]["error"] and rows[2]["title"] == '\'=Café "Été", 1'
    assert json.loads(rows[2]["metadata"])["room"] == 4


def test_a_folder_is_one_query_with_multi_view_and_an_empty_one_fails(server, sample, tmp_path):
    folder = min(sample.glob("queries/*"))
    options = ["--server", server.address, "--multi-view", "--json"]
    [result] = lines(bestfirst("search", folder, *options))
    assert (result["object"], len(result["photos"])) == (
        folder.name,
        len(list(folder.glob("*.jpg"))),
    )
    assert_one_sentence(bestfirst("search", tmp_path, *options), "no photo")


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


@pytest.mark.parametrize(
    "wrong",
    [
        ["--catalog", "a", "--server", "b"],
        ["--method", "guess"],
        ["--csv", "--json"],
        ["--csv", "out.csv"],
    ],
)
def test_wrong_usage_exits_with_2(wrong):
    assert bestfirst("search", "a.jpg", *wrong).returncode == 2


def test_a_terminal_shows_the_ranking_changing_in_place(server, stranger):
    ours, theirs = pty.openpty()
    command = [*COMMAND, "search", stranger, "--server", server.address, "--max-bytes", "600"]
    subprocess.run(command, stdout=theirs, env=environment(TERM="xterm"), check=True)
    shown = os.read(ours, 65536).decode()
    assert "searching" in shown
    assert "\x1b[2K" in shown  # erases a line


def test_scan_prints_each_change_as_json(server, known_photos, stranger, tmp_path):
    video = write_video(tmp_path / "rtsp:é 1.mp4", [stranger, known_photos[0], stranger])
    scanned = run("scan", video, "--server", server.address, "--json")
    came, went = map(json.loads, scanned.stdout.splitlines())
    assert came["object"] == went["left"] == known_photos[0].parent.name
    assert (int(came["seconds"]), int(went["seconds"]), went["object"]) == (1, 2, None)


@pytest.mark.parametrize("name", ["missing.mp4", "text.mp4"])
def test_scan_says_in_one_sentence_that_a_file_is_no_video(name, server, tmp_path):
    (tmp_path / "text.mp4").write_text("hello")
    scanned = bestfirst("scan", name, "--server", server.address, cwd=tmp_path)
    assert (scanned.returncode, len(scanned.stderr.splitlines())) == (1, 1)
    assert name in scanned.stderr
