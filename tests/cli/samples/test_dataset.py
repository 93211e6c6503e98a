import csv

import numpy as np
import pytest
from PIL import Image

from bestfirst_cli.commands.sample import sample as sample_command
from bestfirst_cli.samples.dataset import write_sample
from bestfirst_cli.samples.scene import FOCAL, Camera, photograph, poster
from bestfirst_common.imaging.photo import read_photo
from bestfirst_proto.errors import RequestError


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


def test_the_seed_decides_the_files(tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        write_sample(tmp_path / name, objects=1, seed=seed)
    assert contents(tmp_path / "a") == contents(tmp_path / "b") != contents(tmp_path / "c")


def test_the_layout_is_that_of_a_labelled_set(sample):
    objects = {folder.name for folder in (sample / "catalog").iterdir()}
    rows = list(csv.DictReader((sample / "pairs.csv").read_text().splitlines()))
    assert {row["object"] for row in rows} == objects
    assert objects.isdisjoint(path.stem for path in (sample / "strangers").iterdir())
    for row in rows:
        for photo in (row["first"], row["second"]):
            path = sample / "queries" / row["object"] / photo
            assert read_photo(path).focal == pytest.approx(FOCAL, rel=0.05)


def test_a_face_is_drawn_where_the_camera_projects_it():
    face = poster(np.zeros((200, 300, 3), np.uint8))
    camera = Camera.orbiting(25, 10, 2, roll=5)
    photo = Image.fromarray(photograph([face], camera, np.random.default_rng(0)))
    rows, columns = np.nonzero(np.asarray(photo.convert("L")) < 60)
    corners = camera.project(face.corners)
    assert (columns.min(), rows.min()) == pytest.approx(corners.min(axis=0), abs=1.5)
    assert (columns.max() + 1, rows.max() + 1) == pytest.approx(corners.max(axis=0), abs=1.5)


@pytest.mark.parametrize("target", [".", "mine.txt"])
def test_the_command_leaves_what_is_there_alone(tmp_path, target):
    (tmp_path / "mine.txt").write_text("mine")
    with pytest.raises(RequestError, match="folder"):
        sample_command(tmp_path / target)
    assert list(contents(tmp_path).values()) == [b"mine"]
