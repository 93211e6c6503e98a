"""The references' examples run, and their tables leave nothing out."""

import shutil
from dataclasses import fields
from pathlib import Path

import httpx
import pytest
from typer.main import get_command

from bestfirst import Client, Update
from bestfirst.scanning import ScanOptions
from bestfirst_cli.main import app
from bestfirst_cli.samples.visit import write_visit
from tests.support.examples import DOCS, run_examples
from tests.support.processes import wait_for


@pytest.mark.parametrize("page", ["cli.md", "python.md", "http.md", "subscriptions.md"])
def test_examples_run(page, server, redis_url, sample, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(sample, "sample")
    if "visit.mp4" in (DOCS / page).read_text():
        write_visit(Path("sample/visit.mp4"), objects=6, seed=1)
    ours = {
        "tcp://127.0.0.1:7400": server.address,
        "http://127.0.0.1:7480": server.url,
        "redis://127.0.0.1:6379": redis_url,
    }
    run_examples(page, ["sh", "python"], ours)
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


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("python.md", ScanOptions.__annotations__),
        ("results.md", [field.name for field in fields(Update)]),
    ],
)
def test_every_option_and_field_is_described(page, names):
    text = (DOCS / page).read_text()
    assert [name for name in names if f"`{name}`" not in text] == []


def test_every_path_is_described(server):
    paths = httpx.get(f"{server.url}/openapi.json", trust_env=False).json()["paths"]
    assert [path for path in paths if path not in (DOCS / "http.md").read_text()] == []
