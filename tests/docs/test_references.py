"""The references' examples run, and their tables leave nothing out."""

import os
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import httpx
import pytest
from typer.main import get_command

from bestfirst import Client, Update
from bestfirst.scanning import ScanOptions
from bestfirst_cli.main import app
from tests.support.examples import DOCS, examples
from tests.support.processes import environment, wait_for
from tests.support.videos import write_video


@pytest.mark.parametrize("page", ["cli.md", "python.md", "http.md", "subscriptions.md"])
def test_examples_run(page, server, redis_url, sample, stranger, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("sample").symlink_to(sample)
    shown = [sample / "queries" / name / "1.jpg" for name in ("amber-comet", "cobalt-harbour")]
    write_video("visit.mp4", [*shown, stranger])
    ours = {
        "tcp://127.0.0.1:7400": server.address,
        "http://127.0.0.1:7480": server.url,
        "redis://127.0.0.1:6379": redis_url,
    }
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    variables, printed, names = environment(PATH=path, no_proxy="127.0.0.1"), "", {}
    blocks = examples(page, "sh", "python")
    assert blocks
    for language, code in blocks:
        for usual, address in ours.items():
            code = code.replace(usual, address)
        if language == "python":
            exec(code, names)
            continue
        run = subprocess.run(["bash", "-ec", code], env=variables, capture_output=True, text=True)
        assert run.returncode == 0, f"{code}\n{run.stderr}"
        printed += run.stdout
    for _, output in examples(page, "text"):
        assert output in printed
    with Client(server.address) as client:  # leave the server as it was
        wait_for(lambda: client.status().objects == len(list(sample.glob("catalog/*"))))


def test_every_command_and_option_is_described():
    text = (DOCS / "cli.md").read_text()
    commands = get_command(app).commands
    assert [name for name in commands if f"`{name}" not in text] == []
    described_here = commands.keys() - {"keys", "evaluate"}
    options = [one for name in described_here for one in commands[name].params]
    names = [(one.secondary_opts or one.opts)[0] for one in options]
    assert [name for name in names if name.startswith("--") and name not in text] == []


def test_every_option_and_field_is_described():
    names = [*ScanOptions.__annotations__, *(field.name for field in fields(Update))]
    text = (DOCS / "python.md").read_text()
    assert [name for name in names if f"`{name}`" not in text] == []


def test_every_path_is_described(server):
    paths = httpx.get(f"{server.url}/openapi.json", trust_env=False).json()["paths"]
    assert [path for path in paths if path not in (DOCS / "http.md").read_text()] == []
