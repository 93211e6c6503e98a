import json
import shutil

import numpy as np
import pytest
from PIL import Image

from bestfirst import RequestError, Update
from bestfirst_cli import drawing
from tests.support.commands import run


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


def test_draw_shows_the_axes_of_a_pose(server, known_photos, tmp_path):
    file = tmp_path / "pose.png"
    drawn = run("search", known_photos[0], "--server", server.address, "--pose", "--draw", file)
    assert "reprojection error" in drawn.stdout
    picture = np.asarray(Image.open(file))
    for colour in ((255, 48, 48), (32, 208, 32)):
        assert (picture == colour).all(axis=2).sum() > 100


def test_the_caption_of_an_ambiguous_result_names_its_choices():
    result = Update(query_id="q", verdict="ambiguous", ties=["atlas-1", "atlas-2"], bytes_sent=900)
    assert drawing._caption(result) == "One of atlas-1, atlas-2, after 900 bytes"
