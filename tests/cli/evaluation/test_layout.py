import pytest

from bestfirst import RequestError
from bestfirst_cli.evaluation.labelled_set import Extras, by_photo, read_set
from bestfirst_cli.evaluation.trial import choose_methods

SET = "catalog/a/1.jpg catalog/a/2.jpg catalog/b.jpg queries/a/x.jpg queries/a/y.jpg"


def folder_of(root, names):
    for name in names.split():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(name)
    return root


def asked(labelled):
    return [
        (one.kind, "+".join(path.name for path in one.photos), sorted(one.relevant))
        for one in labelled.questions
    ]


def test_every_part_is_found_under_its_usual_name(tmp_path):
    folder_of(tmp_path, f"{SET} queries/c/z.jpg Strangers/s.jpg distractors/a.jpg")
    (tmp_path / "pairs.csv").write_text("object,first,second\na,y.jpg,x.jpg\n")
    (tmp_path / "relevant.csv").write_text("query,object\nc,a\nc,b\na/y.jpg,b\n")
    labelled = read_set(tmp_path, Extras())
    assert {name: len(views) for name, views in labelled.catalog.items()} == {
        "a": 2,
        "b": 1,
        "distractors/a.jpg": 1,
    }
    assert asked(labelled) == [
        ("photos", "x.jpg", ["a"]),
        ("photos", "y.jpg", ["a", "b"]),
        ("photos", "z.jpg", ["a", "b"]),
        ("pairs", "y.jpg+x.jpg", ["a", "b"]),
        ("strangers", "s.jpg", []),
    ]
    assert (labelled.notes, labelled.errors) == ([], [])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_sheet_as_a_spreadsheet_saves_it(tmp_path, encoding):
    sheet = folder_of(tmp_path, SET) / "mine.csv"
    sheet.write_bytes("Object;Query\r\nb; queries\\a\\x.jpg\r\n;\r\n".encode(encoding))
    assert asked(read_set(tmp_path, Extras(relevant=sheet)))[0] == ("photos", "x.jpg", ["a", "b"])


@pytest.mark.parametrize("prefix", ["", "catalog/"])
def test_with_no_queries_one_view_of_each_object_is_held_out(tmp_path, prefix):
    names = " ".join(prefix + name for name in ("a/1.jpg", "a/2.jpg", "b/1.jpg"))
    labelled = read_set(folder_of(tmp_path, names), Extras())
    assert asked(labelled) == [("photos", "2.jpg", ["a"])]
    assert [path.name for path in labelled.catalog["a"]] == ["1.jpg"]
    assert "b" in labelled.catalog


def test_ranking_photos_makes_each_view_relevant(tmp_path):
    labelled = by_photo(read_set(folder_of(tmp_path, SET), Extras()))
    assert sorted(labelled.catalog) == ["a/1.jpg", "a/2.jpg", "b"]
    assert labelled.questions[0].relevant == {"a/1.jpg", "a/2.jpg"}


def test_a_query_that_is_a_copy_of_a_catalog_photo_is_pointed_out(tmp_path):
    (folder_of(tmp_path, SET) / "queries/a/y.jpg").write_text("catalog/a/2.jpg")
    [note] = read_set(tmp_path, Extras()).notes
    assert "1, starting with queries/a/y.jpg" in note


@pytest.mark.parametrize(
    ("names", "words"),
    [
        ("", "holds no photo"),
        ("a.jpg b.jpg", "no object with two photos"),
        ("queries/a/1.jpg", "no catalog/"),
        ("one/catalog/a/1.jpg", "too deep"),
        ("catalog/a/1.jpg queries/typo/1.jpg", "no object 'typo'"),
    ],
)
def test_a_folder_that_is_no_set_is_refused(tmp_path, names, words):
    with pytest.raises(RequestError, match=words):
        read_set(folder_of(tmp_path, names), Extras())


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("pairs.csv", "a,x.jpg,y.jpg\n", "columns object, first, second"),
        ("pairs.csv", "object,first,second\na,x.jpg\n", "Line 2 .* lacks a value"),
        ("pairs.csv", "object,first,second\na,x.jpg,w.jpg\n", "Line 2 .* 'a/w.jpg'"),
        ("relevant.csv", "query,object\na,b\na,d\n", "Line 3 .* 'd'"),
        ("relevant.csv", "query,object\nd,b\n", "Line 2 .* 'd'"),
    ],
)
def test_a_faulty_sheet_is_refused_by_line(tmp_path, name, text, words):
    (folder_of(tmp_path, SET) / name).write_text(text)
    with pytest.raises(RequestError, match=words):
        read_set(tmp_path, Extras())


def test_methods_that_cannot_run_are_left_out_or_refused(tmp_path):
    labelled = read_set(folder_of(tmp_path, SET), Extras())
    chosen = choose_methods([], "multicurves", labelled)
    assert chosen == ["auto", "vote", "rotation", "ransac", "pairwise"]
    assert "visual needs --index tree" in labelled.notes[0]
    with pytest.raises(RequestError, match="embedded needs a pairs"):
        choose_methods(["embedded"], "tree", labelled)
