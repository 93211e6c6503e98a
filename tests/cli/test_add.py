"""add, remove, list and export, called in this process, since each start of Python is slow."""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from PIL import Image

from bestfirst import Catalog
from bestfirst_cli.main import main
from tests.support.catalogs import contents
from tests.support.pictures import picture, write_pictures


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
    again = "add", "photos", "--csv", "t.csv", "--replace"
    assert run(*again, "--dry-run").out.splitlines()[:3] == [
        "1987.10: would replace 1987.10_back.JPG",
        "007: would clear title",
        "2001.5: would add 2001.5_front.JPG",
    ]
    assert contents("bestfirst-catalog") == before
    summary = run(*again, "--json").rows[-1]["summary"]
    assert summary["photos"] == {"added": 1, "replaced": 1, "skipped": 2}
    assert summary["cleared"] == 1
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
    assert "No object has the tag" in run("list", "--tag", "store", status=1).err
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
    added = run(
        "add", "p", "--meta", '{"\\u009b2J": "\\u001b[2J\\u202egpj\\u2067\\u2028"}', status=1
    )
    printed = added.out + added.err + run("list", "vase").out
    assert "2J" in printed and printed.replace("\n", "").isprintable()


def add_sheet(run, rows, *options, **expected):
    Path("t.csv").write_text("\n".join(["id,photo,title", *rows]))
    return run("add", "p", "--csv", "t.csv", *options, **expected)


def test_photos_move_to_the_objects_that_a_corrected_sheet_gives_them(run):
    write_pictures(Path("p"), {"a.jpg": 1, "b.jpg": 2, "both.jpg": 3})
    swapped = add_sheet(run, ["vase,b.jpg;both.jpg,Vase", "bowl,a.jpg;both.jpg,Bowl"])
    assert "both.jpg of bowl duplicates both.jpg of vase" in swapped.err
    corrected = ["vase,a.jpg;both.jpg,Vase", "bowl,b.jpg;both.jpg,Bowl"]
    before = listed(run, "views")
    assert "bowl: would move a.jpg to vase" in add_sheet(run, corrected, "--dry-run").out
    assert listed(run, "views") == before
    done = add_sheet(run, corrected)
    assert done.out.endswith("Photos moved to another object: 2.\n") and done.err == ""
    assert listed(run, "view_names") == {
        "bowl": ["both.jpg", "b.jpg"],
        "vase": ["both.jpg", "a.jpg"],
    }
    assert "moved" not in add_sheet(run, corrected).out


def test_a_photo_moves_from_an_object_outside_the_sheet_unless_it_is_its_last(run):
    write_pictures(Path("p"), {"a.jpg": 1, "b.jpg": 2, "copy of b.jpg": 2})
    add_sheet(run, ["vaze,a.jpg;b.jpg,Vase"])
    summary = add_sheet(run, ["vase,a.jpg,", "urn,copy of b.jpg,"], "--json").rows[-1]["summary"]
    assert summary["moved"] == [{"view": "a.jpg", "from": "vaze", "to": "vase"}]
    assert "only view of vaze" in add_sheet(run, ["vase,a.jpg;b.jpg,"], status=1).err
    assert listed(run, "view_names") == {
        "urn": ["copy of b.jpg"],
        "vase": ["a.jpg", "b.jpg"],
        "vaze": ["b.jpg"],
    }


def test_a_photo_stays_if_its_new_object_is_refused(run):
    write_pictures(Path("p"), {"a.jpg": 1, "b.jpg": 2})
    add_sheet(run, ["vase,a.jpg;b.jpg,"])
    add_sheet(run, ["vase,a.jpg,", f"bowl,b.jpg,{'x' * 70_000}"], status=1)
    assert listed(run, "views") == {"vase": 2}


def test_a_photo_follows_its_file_to_another_objects_folder(run):
    write_pictures(Path("p"), {"vase/a.jpg": 1, "vase/b.jpg": 2, "bowl/c.jpg": 3})
    run("add", "p")
    with Catalog("bestfirst-catalog") as catalog:
        catalog.set_outline("vase", "b.jpg", [(0, 0), (200, 0), (0, 150)])
    Path("p/vase/b.jpg").rename("p/bowl/d.jpg")
    assert "moved b.jpg to bowl, without the outline" in run("add", "p").out
    assert listed(run, "view_names") == {"bowl": ["c.jpg", "d.jpg"], "vase": ["a.jpg"]}


def test_another_picture_under_a_used_name_needs_replace(run):
    write_pictures(Path("inbox"), {"IMG_0001.jpg": 1})
    run("add", "inbox", "--meta", '{"title": "Vase"}')
    Image.fromarray(picture(1)[10:, 20:]).rotate(90, expand=True).save("inbox/IMG_0001.jpg")
    assert "1 replaced" in run("add", "inbox").out
    before = contents("bestfirst-catalog")
    write_pictures(Path("inbox"), {"IMG_0001.jpg": 2})
    for options in (["--dry-run"], ["--meta", '{"title": "Bowl"}']):
        assert "--replace" in run("add", "inbox", *options, status=1).err
    assert contents("bestfirst-catalog") == before
    assert "1 replaced" in run("add", "inbox", "--replace").out


def test_a_correction_finds_the_sheets_id_and_counts_what_it_cleared(run):
    write_pictures(Path("p"), {"AB12.JPG": 1})
    Path("t.csv").write_text("id,title,room,note\nab12,Vaze,4,\n")
    assert "cleared" not in run("add", "p", "--csv", "t.csv").out
    Path("t.csv").write_text("id,title,room,note\nab12,Vase,,\n")
    assert "cleared 1 value." in run("add", "--csv", "t.csv").out
    assert listed(run, "metadata") == {"ab12": {"title": "Vase"}}


def test_a_sheet_that_matches_nothing_says_so(run):
    write_pictures(Path("p"), {"007.jpg": 1})
    Path("t.csv").write_text("id,title\n7,Vase\n8,Bowl\n")
    for done in (run("add", "--csv", "t.csv", status=1), run("add", "p", "--csv", "t.csv")):
        assert "Nothing matches the 2 ids in t.csv" in done.err and "no photo" not in done.err
    Path("t.csv").write_text("id,title\n")
    assert "t.csv has no row with an id" in run("add", "--csv", "t.csv", status=1).err


def edit(id, **changes):
    with Catalog("bestfirst-catalog") as catalog:
        catalog.edit(id, **changes)


def write_sheet(*rows):
    Path("t.csv").write_text("\n".join(["id,title,room,note,tags", *rows]))
    return "add", "p", "--csv", "t.csv", "--tag", "new"


@pytest.fixture
def edited(run):
    """An import, and then an edit of each kind. Gives the import's command."""
    write_pictures(Path("p"), {"vase/a.jpg": 1, "vase/b.jpg": 2})
    run(*(command := write_sheet("vase,Vaze,4,,hall;clay")))
    edit("vase", metadata={"title": "Vase", "note": "chipped", "own": 1}, tags=["clay", "loan"])
    run("remove", "vase", "--view", "b.jpg")
    return command


def test_repeating_an_import_undoes_no_edit_until_it_is_told_to(run, edited):
    before = contents("bestfirst-catalog")
    summary = run(*edited, "--json").rows[-1]["summary"]
    assert contents("bestfirst-catalog") == before
    assert summary["edits_kept"] == [f"{one} of vase" for one in ("title", "room", "note", "tags")]
    assert (summary["removed_photos"], summary["cleared"]) == (["b.jpg of vase"], 0)
    run(*edited, "--overwrite")
    [vase] = run("list", "--json").rows
    assert vase["metadata"] == {"title": "Vaze", "room": "4", "own": 1}
    assert (vase["tags"], vase["views"]) == (["clay", "hall", "new"], 2)
    assert run(*edited).err == ""


def test_what_changed_in_the_sheet_applies_and_an_edit_that_it_overwrites_is_quoted(run, edited):
    done = run(*write_sheet("vase,Vaze,5,mended,hall;glass"))
    assert listed(run, "metadata") == {
        "vase": {"title": "Vase", "room": "5", "note": "mended", "own": 1}
    }
    assert listed(run, "tags") == {"vase": ["glass", "loan"]}
    assert "“note” of vase, which was “chipped”" in done.err and "1 warning" in done.out
    assert "warning" not in run(*write_sheet("vase,Vaze,4,,hall;glass")).out
    assert listed(run, "metadata") == {"vase": {"title": "Vase", "room": "4", "own": 1}}


def test_edits_outlive_a_move_to_another_catalog(run, edited):
    run("export", "out")
    for command in (["add", "out"], edited, ["add", "out"]):
        run(*command, "--catalog", "copy")
        assert contents("copy") == contents("bestfirst-catalog")


def test_naming_an_object_gives_it_a_removed_photo_or_tag_again(run, edited):
    for _ in range(2):
        run("add", "--id", "vase", "p/vase/b.jpg", "--tag", "new")
        assert (listed(run, "views"), "new" in listed(run, "tags")["vase"]) == ({"vase": 2}, True)
        run("remove", "vase", "--tag", "new")
    assert "b.jpg" not in run(*edited).err


def test_a_metadata_file_undoes_neither_a_sheet_nor_an_edit(run):
    file = write_pictures(Path("p"), {"vase/a.jpg": 1}) / "vase" / "metadata.json"
    file.write_text('{"title": "Vaze", "room": 4, "year": 1900}')
    run("add", "p")
    edit("vase", metadata={"title": "Vaze", "room": 5, "year": 1900, "own": 1})
    Path("t.csv").write_text("id,title\nvase,Vase")
    run("add", "p", "--csv", "t.csv")
    file.write_text('{"title": "Vaze", "room": 4, "maker": "Ito"}')
    run("add", "p")
    expected = {"title": "Vase", "room": 5, "own": 1, "maker": "Ito"}
    assert listed(run, "metadata") == {"vase": expected}
    Path("t.csv").write_text("id,title\nvase,")
    run("add", "p", "--csv", "t.csv")
    assert listed(run, "metadata") == {"vase": expected | {"title": "Vaze"}}


def test_an_export_does_not_bring_back_an_outline_that_was_reset(run):
    with Catalog("first") as first, Catalog("bestfirst-catalog") as catalog:
        first.add("vase", picture(1))
        first.set_outline("vase", 0, [(0, 0), (200, 0), (0, 150)])
        first.export("out")
        run("add", "out")
        catalog.set_outline("vase", 0, None)
        first.export("again")
        run("add", "again")
        assert not catalog.outline("vase").by_hand
        run("add", "out", "--overwrite")
        assert catalog.outline("vase").by_hand


def test_a_removed_object_comes_back_and_add_says_so(run, edited):
    run("remove", "vase")
    for options in (["--dry-run"], []):
        assert "removed come back (1): vase" in run(*edited, *options).err
    assert listed(run, "views") == {"vase": 2}


def test_a_moved_photo_can_move_back_and_an_uploaded_one_stays(run):
    write_pictures(Path("p"), {"a.jpg": 1, "b.jpg": 2, "c.jpg": 3})
    first = ["vase,a.jpg;b.jpg,", "bowl,c.jpg,"]
    for rows in (first, ["vase,a.jpg,", "bowl,b.jpg;c.jpg,"], first):
        add_sheet(run, rows)
    assert listed(run, "views") == {"bowl": 1, "vase": 2}
    with Catalog("bestfirst-catalog") as catalog:
        catalog.add("bowl", Path("p/a.jpg").read_bytes())
    add_sheet(run, first)
    assert listed(run, "views") == {"bowl": 2, "vase": 2}


def test_taking_a_tag_off_keeps_one_that_was_added_meanwhile(run, monkeypatch):
    write_pictures(Path(), {"vase.jpg": 1})
    run("add", "vase.jpg", "--tag", "hall")
    get = Catalog.get

    def get_and_be_overtaken(catalog, id):
        found = get(catalog, id)
        catalog.editor.retag([id], add=["loan"], remove=[])
        monkeypatch.setattr(Catalog, "get", get)
        return found

    monkeypatch.setattr(Catalog, "get", get_and_be_overtaken)
    run("remove", "vase", "--tag", "hall")
    assert listed(run, "tags") == {"vase": ["loan"]}
