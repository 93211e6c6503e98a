"""The command names its choices itself, so that it starts without loading what they stand for."""

from typing import get_args

import pytest
from typer.main import get_command

from bestfirst_cli.evaluation.trial import INDEXES
from bestfirst_cli.main import app
from bestfirst_common.imaging.stored_photo import Detail
from bestfirst_common.pipeline import METHODS
from bestfirst_services.launch import SERVICES
from tests.support.processes import bestfirst


@pytest.mark.parametrize(
    ("command", "option", "names"),
    [
        ("search", "method", METHODS),
        ("add", "detail", get_args(Detail)),
        ("evaluate", "index", INDEXES),
        ("service", "name", SERVICES),
    ],
)
def test_the_choices_are_those_that_exist(command, option, names):
    [parameter] = [one for one in get_command(app).commands[command].params if one.name == option]
    assert list(parameter.type_descriptor.choices) == list(names)


def loaded_by(*arguments):
    run = bestfirst(*arguments, PYTHONPROFILEIMPORTTIME=1)
    assert run.returncode == 0
    modules = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "typer" in modules
    return modules


def test_help_and_a_search_on_a_server_load_nothing_heavy(server, known_photos):
    heavy = {"numba", "sqlalchemy", "redis", "fastapi"}
    assert not loaded_by("search", "--help") & {*heavy, "numpy"}
    assert not loaded_by("search", known_photos[0], "--server", server.address) & heavy


def test_the_shell_completes_commands_and_options():
    for words, expected in [("bestfirst sc", "scan"), ("bestfirst search --mu", "--multi-view")]:
        variables = {"COMP_WORDS": words, "COMP_CWORD": words.count(" ")}
        completed = bestfirst(_BESTFIRST_COMPLETE="complete_bash", **variables)
        assert completed.stdout.split() == [expected]
