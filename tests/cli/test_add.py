"""add, remove, list and export, called in this process, since each start of Python is slow."""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from bestfirst_cli.main import main
from tests.support.catalogs import contents
from tests.support.pictures import write_pictures


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("BESTFIRST_CATALOG", raising=False)

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["bestfirst", *arguments])
        with pytest.raises(SystemExit) as exit:
            main()
        out, err = capsys.readouterr()
        assert exit.value.code == status, err
        rows = [json.loads(line) for line in out.splitlines()] if "--json" in arguments else []
        return SimpleNamespace(out=out, err=err, rows=rows)

    return run


def listed(run, field):
    return {row["id"]: row[field] for row in run("list", "--json").rows}


def test_a_museum_loads_corrects_and_extends_its_catalog(run):
    photos = Path("photos")
    write_pictures(photos, {"1987.10_front.JPG": 1, "1987.10_back.JPG": 2, "007_a.JPG": 3})
    write_pictures(photos, {"2001.5_front.JPG": 4})
    (photos / ".DS_Store").touch()
    Path("t.csv").write_text("ID;Title;Tags\n1987.10;Vaze;hall\n007;Bowl;\n1999.1;Urn;\n")
    first = run("add", "photos", "--csv", "t.csv")
    assert "2 added" in first.out and "Passed over 1 other file." in first.out
    assert "1999.1" in first.err and "2001.5_front.JPG" in first.err
    assert listed(run, "views") == {"007": 1, "1987.10": 2}

    run("add", "--id", "007", "--meta", '{"note": "chipped"}', "--tag", "store")
    Path("t.csv").write_text("ID;Title\n1987.10;Vase\n007;\n2001.5;Cup\n")
    write_pictures(photos, {"1987.10_back.JPG": 5})
    before = contents("bestfirst-catalog")
    assert run("add", "photos", "--csv", "t.csv", "--dry-run").out.splitlines()[:3] == [
        "1987.10: would replace 1987.10_back.JPG",
        "007: would update its details",
        "2001.5: would add 2001.5_front.JPG",
    ]
    assert contents("bestfirst-catalog") == before
    summary = run("add", "photos", "--csv", "t.csv", "--json").rows[-1]["summary"]
    assert summary["photos"] == {"added": 1, "replaced": 1, "skipped": 2}
    assert listed(run, "metadata") == {
        "007": {"note": "chipped"},
        "1987.10": {"title": "Vase"},
        "2001.5": {"title": "Cup"},
    }
    assert listed(run, "tags") == {"007": ["store"], "1987.10": ["hall"], "2001.5": []}

    run("remove", "1987.10", "--view", "1987.10_back.JPG")
    run("remove", "007", "--tag", "store")
    run("remove", "2001.5")
    assert listed(run, "view_names") == {"007": ["007_a.JPG"], "1987.10": ["1987.10_front.JPG"]}
    assert run("list", "--tag", "store").out == ""
    run("export", "out")
    run("add", "out", "--catalog", "copy")
    assert contents("copy") == contents("bestfirst-catalog")


def test_an_id_from_an_earlier_run_is_not_taken_over(run):
    write_pictures(Path(), {"a/front.jpg": 1, "b/front.jpg": 2, "moved/front.jpg": 1})
    run("add", "a")
    assert "1 unchanged" in run("add", "moved").out
    assert "--merge" in run("add", "b", status=1).err
    assert listed(run, "views") == {"front": 1}
    run("add", "b", "--merge")
    run("add", "b")
    assert listed(run, "views") == {"front": 2}


def test_a_bad_photo_is_named_and_stops_no_other(run):
    write_pictures(Path("p"), {"vase/a.jpg": 1, "z.jpg": 2})
    Path("p/vase/cut.jpg").write_bytes(Path("p/z.jpg").read_bytes()[:2000])
    Path("p/a-empty.jpg").touch()
    errors = run("add", "p", status=1).err.splitlines()
    assert [line.partition(":")[0] for line in errors] == [
        "Cannot read p/a-empty.jpg",
        "Cannot read p/vase/cut.jpg",
    ]
    assert listed(run, "views") == {"vase": 1, "z": 1}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["add", "missing.jpg"], "no such file"),
        (["add", "x" * 300], "longer than 200"),
        (["add", "notes.txt"], "not a JPEG"),
        (["add", "empty"], "no photo"),
        (["add", "a.jpg", "--meta", "{room: 4}"], "not valid JSON"),
        (["add", "a.jpg", "--id", ""], "empty"),
        (["add", "a.jpg", "--csv", "missing.csv"], "missing.csv"),
        (["add", "--id", "vase", "--tag", "hall"], "no photo"),
        (["add", "a.jpg", "--catalog", "notes.txt"], "notes.txt"),
        (["remove", "vase"], "no catalog"),
        (["list"], "no catalog"),
        (["export", "out"], "no catalog"),
    ],
)
def test_a_failure_is_one_sentence_and_creates_nothing(run, arguments, cause):
    write_pictures(Path(), {"a.jpg": 1})
    Path("notes.txt").write_text("notes")
    Path("empty").mkdir()
    [sentence] = run(*arguments, status=1).err.splitlines()
    assert cause in sentence
    assert len(list(Path().iterdir())) == 3


def test_a_dry_run_creates_no_catalog(run):
    write_pictures(Path(), {"a.jpg": 1})
    assert "a: would add a.jpg" in run("add", "a.jpg", "--dry-run").out
    assert list(Path().iterdir()) == [Path("a.jpg")]


@pytest.mark.parametrize(
    "arguments",
    [["add"], ["add", "a", "--id", "a", "--csv", "b"], ["remove", "a", "b", "--view", "c"]],
)
def test_wrong_usage(run, arguments):
    run(*arguments, status=2)


def test_names_and_metadata_cannot_steer_the_terminal(run):
    write_pictures(Path("p"), {"vase/\x1b[2J.jpg": 1, "\x1b[2J.jpg": 2})
    added = run("add", "p", "--meta", '{"\\u009b2J": "\\u001b[2J"}', status=1)
    printed = added.out + added.err + run("list", "vase").out
    assert "2J" in printed and printed.replace("\n", "").isprintable()
