import json
import shutil

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from bestfirst import RequestError
from bestfirst_cli import drawing
from bestfirst_cli.main import app
from tests.support.processes import bestfirst
from tests.support.videos import write_video


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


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


def test_draw_marks_each_pair_in_both_photos(server, known_photos, tmp_path):
    file = tmp_path / "match.png"
    where = ["--server", server.address, "--draw-from", server.url]
    result = json.loads(run("search", known_photos[0], *where, "--draw", file, "--json").stdout)
    picture = np.asarray(Image.open(file)).astype(int)
    points = np.array(result["pairs"][: drawing.MOST_PAIRS]) * drawing.PANEL / 640
    assert len(points) > 3
    for left, (xs, ys) in [(0, points.T[:2]), (drawing.PANEL + drawing.MARGIN, points.T[2:])]:
        marks = picture[
            (ys + drawing.CAPTION).astype(int), (xs + left + drawing.MARGIN).astype(int)
        ]
        assert np.median(marks[:, 0] - marks[:, 2]) > 100  # amber


def test_draw_numbers_its_files_and_overwrites_only_its_own(
    server, known_photos, stranger, tmp_path
):
    photos, where = [known_photos[0], stranger], ["--server", server.address]
    for _ in range(2):
        drawn = run("search", *photos, *where, "--draw", tmp_path / "out.jpg")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out-1.jpg", "out-2.jpg"]
    assert "--draw-from" in drawn.stderr
    precious = shutil.copy(stranger, tmp_path / "precious.jpg")
    for file in (precious, tmp_path / "out.txt", tmp_path / "nowhere" / "out.png"):
        with pytest.raises(RequestError, match="Cannot draw"):
            run("search", photos[0], *where, "--draw", file)
    assert precious.read_bytes() == stranger.read_bytes()


def test_the_shell_completes_commands_and_options():
    for words, expected in [("bestfirst sc", "scan"), ("bestfirst search --mu", "--multi-view")]:
        variables = {"COMP_WORDS": words, "COMP_CWORD": words.count(" ")}
        completed = bestfirst(_BESTFIRST_COMPLETE="complete_bash", **variables)
        assert completed.stdout.split() == [expected]
