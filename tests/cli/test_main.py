import pytest

from tests.support.commands import run


@pytest.mark.parametrize(
    "words",
    [
        "search a.jpg --tag a --tag b",
        "scan a.mp4 --tag=a --tag b",
        "list --tag a --tag b",
        "remove x --view a --view b",
        "add a.jpg --csv a --csv b",
        "watch --source a --source b",
    ],
)
def test_a_second_value_does_not_silently_drop_the_first(words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    refused = run(*words.split())
    assert (refused.exit_code, "given twice" in refused.stderr) == (2, True)
