import json
from pathlib import Path

import pytest

from bestfirst_common.importing.gathering import gather
from bestfirst_common.importing.report import Notice
from bestfirst_common.importing.spreadsheet import Spreadsheet
from tests.support.pictures import write_pictures


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Path("p")


def lay_out(folder, *names):
    return write_pictures(folder, dict.fromkeys(names, 0))


def photos_by_id(gathered):
    return {
        entry.id: [one.photo.relative_to("p").as_posix() for one in entry.photos]
        for entry in gathered.entries
    }


def with_sheet(folder, text, **options):
    Path("sheet.csv").write_text(text)
    return gather([folder], sheet=Spreadsheet(Path("sheet.csv")), **options)


def test_subfolders_and_loose_photos_are_objects_and_the_rest_is_accounted_for(folder):
    lay_out(folder, "vase/a.JPG", "vase/b.dat", "1987.10.jpg", "1987.12", "vase/old/c.jpg", "x.NEF")
    lay_out(folder, "._1987.10.jpg", "__MACOSX/vase/a.jpg", "cafe\u0301.png")
    for name in (".DS_Store", "vase/Thumbs.db", "notes.txt"):
        (folder / name).write_text("P6 is not a photo")
    (folder / "vase" / "up").symlink_to("..")
    gathered = gather([folder, folder / "1987.12"])
    assert photos_by_id(gathered) == {
        "1987.10": ["1987.10.jpg"],
        "1987.12": ["1987.12"],
        "café": ["cafe\u0301.png"],
        "vase": ["vase/a.JPG", "vase/b.dat"],
    }
    assert gathered.passed_over == 5
    assert gathered.notices == {
        Notice.DEEPER_PHOTOS: ["p/vase/old/c.jpg"],
        Notice.RAW_FILES: ["p/x.NEF"],
    }


def test_with_an_id_every_photo_at_any_depth_is_a_view(folder):
    lay_out(folder, "a.jpg", "x/y/b.jpg")
    (folder / "Metadata.JSON").write_text('{"room": 4}')
    gathered = gather([folder], id="vase")
    assert photos_by_id(gathered) == {"vase": ["a.jpg", "x/y/b.jpg"]}
    assert gathered.entries[0].metadata == {"room": 4}
    assert Notice.UNUSED_METADATA in gather([folder]).notices


@pytest.mark.parametrize(
    ("names", "paths"),
    [
        (["a/front.jpg", "b/front.jpg"], ["a", "b"]),
        (["a/front.jpg", "b/front.jpg"], ["a/front.jpg", "b/front.jpg"]),
        (["front.jpg", "front.png"], ["."]),
        (["front.jpg", "front/a.jpg"], ["."]),
    ],
)
def test_two_sources_get_one_id_only_on_request(folder, names, paths):
    lay_out(folder, *names)
    paths = [folder / path for path in paths]
    refused = gather(paths)
    assert refused.entries == []
    assert "would both get the id front" in str(refused.errors[0])
    assert sorted(photos_by_id(gather(paths, merge=True))["front"]) == names


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_metadata_json_gives_metadata_and_tags(folder, encoding):
    lay_out(folder, "vase/a.jpg", "bad/a.jpg", "list/a.jpg", "deep/a.jpg")
    metadata = {"title": "Cruche à eau", "tags": ["clay"]}
    (folder / "vase/metadata.json").write_text(json.dumps(metadata, ensure_ascii=False), encoding)
    for name, text in {"bad": '{"a": 1,}', "list": "[1]", "deep": "[" * 100_000}.items():
        (folder / name / "metadata.json").write_text(text)
    gathered = gather([folder])
    assert [(one.metadata, one.more_tags) for one in gathered.entries] == [(metadata, ["clay"])]
    assert len(gathered.errors) == 3
    assert all("metadata.json" in str(error) for error in gathered.errors)


def test_rows_describe_the_objects_of_the_layout(folder):
    lay_out(folder, "007.jpg", "Vase/a.jpg", "rowless/007.jpg")
    gathered = with_sheet(folder, "id,title,tags\n007,Bond,\nvase,,a; b\n7,Seven,\n,Total,\n")
    assert [(one.id, one.fields, one.tags, len(one.photos)) for one in gathered.entries] == [
        ("007", {"title": "Bond"}, [], 1),
        ("vase", {"title": None}, ["a", " b"], 1),
        ("7", {"title": "Seven"}, [], 0),
        ("rowless", {}, None, 1),
    ]
    assert gathered.notices == {
        Notice.PHOTOS_WITHOUT_ROWS: ["p/rowless/007.jpg"],
        Notice.LINES_WITHOUT_ID: ["5"],
    }


def test_photos_go_to_the_longest_id_that_starts_their_name(folder):
    names = ["1987.1_front.JPG", "1987.10_front.JPG", "2024/may/1987.10 back.jpg", "1987.10.jpg"]
    lay_out(folder, *names, "1987.10_a_top.jpg", "1987.100_front.JPG", "1987.1-2.jpg")
    gathered = with_sheet(folder, "id\n1987.1\n1987.10\n1987.10_a\n")
    assert photos_by_id(gathered) == {
        "1987.1": ["1987.1_front.JPG"],
        "1987.10": ["1987.10.jpg", "1987.10_front.JPG", "2024/may/1987.10 back.jpg"],
        "1987.10_a": ["1987.10_a_top.jpg"],
    }
    assert gathered.notices == {Notice.PHOTOS_LEFT_OUT: ["p/1987.1-2.jpg", "p/1987.100_front.JPG"]}


def test_a_photo_column_groups_photos_however_it_names_them(folder):
    lay_out(folder, "IMG_1.JPG", "a/front.jpg", "b/front.jpg", "x/y/IMG_2.jpg", "c, d.jpg", "z.jpg")
    rows = [
        "E.12/3,img_1.jpg; IMG_2",
        "E.12/3,C:\\Scans\\a\\front.jpg",
        "b,front.jpg",
        'c,"c, d.jpg"',
        "lost,c/front.jpg",
        "unsure,front.jpg",
    ]
    gathered = with_sheet(folder, "\n".join(["id,photo", *rows]))
    assert photos_by_id(gathered) == {
        "E.12/3": ["IMG_1.JPG", "x/y/IMG_2.jpg", "a/front.jpg"],
        "b": ["b/front.jpg"],
        "c": ["c, d.jpg"],
        "lost": [],
        "unsure": [],
    }
    assert gathered.notices == {
        Notice.PHOTOS_NOT_FOUND: ["c/front.jpg (line 6)"],
        Notice.PHOTOS_LEFT_OUT: ["p/z.jpg"],
    }
    assert "line 7 of sheet.csv could be p/a/front.jpg or p/b/front.jpg" in str(gathered.errors[0])


def test_ids_that_a_spreadsheet_made_equal_are_not_merged(folder):
    lay_out(folder, "a.jpg", "b.jpg")
    text = "id,photo,title\n1987.1,a.jpg,Vase\n1987.1,b.jpg,Bowl\n"
    refused = with_sheet(folder, text)
    assert refused.entries == []
    assert "Lines 2 and 3" in str(refused.errors[0])
    assert with_sheet(folder, text, merge=True).entries[0].fields == {"title": ["Vase", "Bowl"]}


@pytest.mark.parametrize(
    ("id", "own", "in_doubt"),
    [
        ("Blue", ["Blue.jpg", "Blue back.jpg"], ["Blue Velvet.jpg", "Blue_Velvet.jpg"]),
        ("Blue", [], ["Blue Velvet.jpg"]),
        ("Blue", ["Blue/a.jpg"], ["Blue Velvet.jpg"]),
        ("Rocky", ["Rocky.jpg"], ["Rocky 2.jpg", "Rocky II.jpg"]),
        ("2001", [], ["2001 A Space Odyssey.jpg"]),
        ("SKU12", ["SKU12.jpg", "SKU12_2.jpg"], ["SKU12_red.jpg"]),
        ("1987.12", ["1987.12_2.jpg", "1987.12_signature.jpg"], []),
        ("vase", ["vase_01.jpg", "vase_02.jpg", "vase_detail 2.jpg"], []),
        ("vase", ["vase.jpg"], ["Vase.png"]),
        ("vase", ["vase_front.jpg"], ["Vase_back.jpg"]),
        ("VASE", [], ["Vase.jpg", "vase.png"]),
        ("ab12", ["AB12.JPG", "AB12_back.JPG"], []),
    ],
)
def test_a_photo_whose_owner_is_in_doubt_is_reported_and_not_added(folder, id, own, in_doubt):
    lay_out(folder, *own, *in_doubt)
    gathered = with_sheet(folder, f"id\n{id}\n")
    assert photos_by_id(gathered) == {id: own}
    reported = {Notice.PHOTOS_IN_DOUBT: [f"p/{name}" for name in in_doubt]} if in_doubt else {}
    assert (gathered.notices, gathered.errors) == (reported, [])
    merged = photos_by_id(with_sheet(folder, f"id\n{id}\n", merge=True))
    assert sorted(merged[id]) == sorted(own + in_doubt)
