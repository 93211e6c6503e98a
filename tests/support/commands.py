"""Running the command in this process, and reading what it prints."""

import json

from typer.testing import CliRunner

from bestfirst_cli.main import app


def lines(run):
    return [json.loads(line) for line in run.stdout.splitlines()]


def assert_one_sentence(run, words, status=1):
    assert run.returncode == status
    assert words in run.stderr
    assert len(run.stderr.splitlines()) == 1


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
