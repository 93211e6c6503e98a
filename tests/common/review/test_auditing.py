import cv2
import numpy as np
import pytest

from bestfirst import Catalog
from tests.support.commands import lines, run
from tests.support.pictures import picture

SIZE = (480, 360)


@pytest.fixture(scope="module")
def flawed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flawed")
    with Catalog(folder) as catalog:
        for seed in range(3):
            catalog.add(f"sound-{seed}", picture(seed, SIZE), tags=["hall"])
        catalog.add("blank", np.full((360, 480, 3), 200, np.uint8))
        catalog.add("twin-a", twin := picture(10, SIZE), tags=["hall"])
        catalog.add("twin-b", cv2.resize(twin, (400, 300)))
        catalog.add("print", whole := picture(11, SIZE))
        catalog.add("print-cropped", whole[30:, 40:])
    return folder


def test_the_command_lists_each_kind_of_flaw_once(flawed):
    assert lines(run("review", "--catalog", flawed, "--json")) == [
        {"kind": "confusable", "objects": ["print", "print-cropped"]},
        {"kind": "duplicate", "objects": ["twin-a", "twin-b"]},
        {"kind": "hard", "objects": ["blank"]},
    ]
    printed = run("review", "--catalog", flawed).stdout
    assert "\n  twin-a, twin-b\n" in printed and "Checked 8 objects: 5 may be" in printed


def test_objects_under_other_tags_are_no_rivals(flawed):
    assert "4 objects: none" in run("review", "--catalog", flawed, "--tag", "hall").stdout
