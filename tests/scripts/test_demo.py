"""`make demo`."""

import os
import pty
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.gateways import browser_of
from tests.support.processes import environment, is_listening

DEMO = [sys.executable, Path(__file__).parents[2] / "scripts/demo.py"]


@pytest.fixture
def folder(sample, sample_catalog, tmp_path):
    shutil.copytree(sample_catalog, tmp_path / ".demo/catalog")
    (tmp_path / ".demo/sample").symlink_to(sample)
    return tmp_path


def test_in_a_terminal_the_page_runs_until_ctrl_c(folder):
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    with (
        subprocess.Popen(DEMO, cwd=folder, env=environment(), process_group=0, **streams) as demo,
        os.fdopen(ours) as screen,
    ):
        os.close(theirs)
        try:
            url = next(re.search(r"http://[\d.:]+", line)[0] for line in screen if "/guide" in line)
            with browser_of(url) as http:
                assert http.get("/v1/status").json()["ready"]
        finally:
            os.killpg(demo.pid, signal.SIGINT)
        assert demo.wait() == 0
    assert not is_listening(int(url.rpartition(":")[2]))


def test_elsewhere_it_ends_by_itself(folder):
    done = subprocess.run(DEMO, cwd=folder, env=environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "amber-comet" in done.stdout and "Ctrl-C" not in done.stdout
