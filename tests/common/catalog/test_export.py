import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest

from bestfirst import Catalog, RequestError
from bestfirst_common.importing.gathering import gather
from tests.common.catalog.test_format_1 import FIXTURE
from tests.support.catalogs import contents
from tests.support.pictures import picture

DIE_AT_THE_SECOND_OBJECT = """
import os, sys
from bestfirst import Catalog

@sys.addaudithook
def die(event, arguments):
    if event == "os.mkdir" and "E.12" in str(arguments):
        os.kill(os.getpid(), 9)
Catalog("catalog").export("out")
"""


def test_an_export_that_was_killed_is_not_taken_for_a_backup(tmp_path):
    shutil.copytree(FIXTURE, tmp_path / "catalog")
    killed = subprocess.run([sys.executable, "-c", DIE_AT_THE_SECOND_OBJECT], cwd=tmp_path)
    assert killed.returncode == -signal.SIGKILL
    for path in ("out", "out/007", "out/007/front.jpg"):
        with pytest.raises(RequestError, match="did not finish"):
            gather([tmp_path / path])
    (tmp_path / "out" / "bestfirst-unfinished.txt").unlink()
    assert [entry.id for entry in gather([tmp_path / "out"]).entries] == ["007"]


def test_a_photo_that_an_export_has_lost_is_named(tmp_path):
    with Catalog(shutil.copytree(FIXTURE, tmp_path / "catalog")) as catalog:
        catalog.export(tmp_path / "out")
    (tmp_path / "out" / "007" / "left.jpg").unlink()
    [error] = gather([tmp_path / "out"]).errors
    assert "lacks left.jpg" in str(error)


def test_whatever_add_accepts_is_exported_and_read_back(tmp_path):
    with Catalog(tmp_path / "catalog") as catalog, Catalog(tmp_path / "copy") as copy:
        catalog.add("strip", np.zeros((3, 2_000_000), np.uint8))
        catalog.add("bestfirst-unfinished.txt", picture(1))
        catalog.export(tmp_path / "out")
        list(copy.add_many(gather([tmp_path / "out"]).entries))
    assert contents(tmp_path / "copy") == contents(tmp_path / "catalog")
