"""The guide and each recipe run from top to bottom, starting in an empty folder."""

from pathlib import Path

import pytest

from tests.support.examples import DOCS, run_examples
from tests.support.processes import free_port

RECIPES = sorted(f"recipes/{page.name}" for page in DOCS.glob("recipes/*.md"))


@pytest.mark.parametrize("page", ["guide.md", *RECIPES])
def test_it_runs_as_written(page, redis_url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("examples").symlink_to(DOCS.parent / "examples")
    port, http_port = free_port(), free_port()
    run_examples(
        page,
        ["sh", "python", "js"],
        {":7400": f":{port}", ":7480": f":{http_port}", "0.0.0.0": "127.0.0.1"},
        BESTFIRST_PORT=port,
        BESTFIRST_HTTP_PORT=http_port,
        BESTFIRST_REDIS=redis_url,
    )
