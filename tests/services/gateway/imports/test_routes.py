import io
import json
import shutil
import zipfile

import pytest
from PIL import Image

from bestfirst_services.gateway import limits
from tests.support.catalogs import contents
from tests.support.commands import run
from tests.support.gateways import refused
from tests.support.imports import close_imports, files_of, list_files, run_import, upload
from tests.support.pictures import picture, write_pictures
from tests.support.workbooks import write_xlsx


@pytest.fixture(autouse=True)
def _closed_afterwards(emptied, admin):
    yield
    close_imports(admin)
    assert list(emptied.catalog.glob("cache/.imports/*")) == []


@pytest.fixture
def museum(tmp_path):
    photos = {"007_front.jpg": 1, "007_back.jpg": 2, "Bébé.jpg": 3, "stray.jpg": 4, ".a/b.jpg": 5}
    folder = write_pictures(tmp_path / "museum", photos)
    for name in ("tour.mp4", "007.nef", "~$titles.xlsx"):
        (folder / name).write_text("Not needed")
    rows = [["id", "title"], [(7, "000"), "Vase"], ["Bébé", "Doll"], ["lost", "Gone"]]
    write_xlsx(folder / "titles.xlsx", titles=rows)
    return folder


def notes(report):
    return [(note["path"], note["text"]) for row in report["rows"] for note in row["notes"]]


def test_an_import_gives_the_catalog_that_add_does(emptied, admin, museum, tmp_path):
    wanted = list_files(admin, files_of(museum)).json()["wanted"]
    assert not [name for name in wanted if name.endswith((".mp4", ".nef", "b.jpg"))]
    address = upload(admin, museum)
    assert list_files(admin, files_of(museum)).json()["wanted"] == []

    check = run_import(admin, address)
    assert admin.get("/v1/objects").json()["total"] == 0
    assert check["objects"] == {"added": 2, "no_photos": 1}
    assert check["rows"][0]["changes"] == "would add 007_back.jpg, 007_front.jpg"
    kinds = [kind for kind in check["leftovers"] if "come back" not in kind["what"]]
    left = {item["text"] for kind in kinds for item in kind["items"]}
    assert left == {"museum/007.nef", "museum/stray.jpg", "lost"}
    assert admin.get(f"{address}/thumbnail", params={"path": "museum/stray.jpg"}).is_success

    assert run_import(admin, address, dry_run=False, tag="hall")["state"] == "finished"
    run(
        "add", museum, "--csv", museum / "titles.xlsx", "--tag", "hall", "--catalog", tmp_path / "c"
    )
    assert contents(emptied.catalog) == contents(tmp_path / "c")
    assert run_import(admin, address, tag="hall")["objects"] == {"unchanged": 2, "no_photos": 1}


def test_a_later_import_replaces_moves_and_refuses_as_add_does(admin, tmp_path):
    folder = write_pictures(tmp_path / "in", {"a.jpg": 1, "b.jpg": 2, "c.jpg": 3, "d.jpg": 4})
    (folder / "rows.csv").write_text("id,photo\nA,a.jpg\nB,b.jpg\nC,c.jpg\nD,d.jpg\n")
    run_import(admin, upload(admin, folder), dry_run=False)
    (folder / "rows.csv").write_text("id,photo\nA,b.jpg\nB,a.jpg\nC,c.jpg\nD,d.jpg\n")
    Image.fromarray(picture(3)).save(folder / "c.jpg", quality=70)
    write_pictures(folder, {"d.jpg": 9})
    report = run_import(admin, address := upload(admin, folder), dry_run=False)
    [(path, text)] = notes(report)
    assert path == "in/d.jpg" and text.startswith("in/d.jpg now looks unlike")
    assert [row["changes"] for row in report["rows"] if row["id"] == "C"] == ["replaced c.jpg"]
    views = {
        o["id"]: [v["name"] for v in o["views"]] for o in admin.get("/v1/objects").json()["objects"]
    }
    assert views == {"A": ["b.jpg"], "B": ["a.jpg"], "C": ["c.jpg"], "D": ["d.jpg"]}
    assert run_import(admin, address, replace=True)["objects"] == {"unchanged": 3, "updated": 1}


def test_an_import_keeps_an_edit_unless_it_is_told_to_overwrite(admin, museum):
    run_import(admin, address := upload(admin, museum), dry_run=False)
    back = admin.get("/v1/objects/007").json()["views"][0]["digest"]
    edit = {"id": "007", "fields": {"title": "Urn"}, "remove_views": [back]}
    edited = admin.post("/v1/edits", files={"edit": (None, json.dumps(edit))})
    assert edited.json()["status"] == "updated"
    again = run_import(admin, address, dry_run=False)
    left = {item["text"] for kind in again["leftovers"] for item in kind["items"]}
    assert "updated" not in again["objects"] and {"title of 007", "007_back.jpg of 007"} < left
    run_import(admin, address, dry_run=False, overwrite=True)
    vase = admin.get("/v1/objects/007").json()
    assert (vase["metadata"], len(vase["views"])) == ({"title": "Vase"}, 2)


def test_an_export_is_downloaded_and_imported_again(emptied, admin, museum, tmp_path):
    run_import(admin, upload(admin, museum), dry_run=False, tag="hall")
    before = contents(emptied.catalog)
    zipfile.ZipFile(io.BytesIO(admin.get("/v1/export").content)).extractall(tmp_path / "backup")
    admin.post("/v1/removals", json={"ids": [*before]}).raise_for_status()
    run_import(admin, upload(admin, tmp_path / "backup"), dry_run=False)
    assert contents(emptied.catalog) == before != {}


def test_bad_input_is_refused_and_names_no_path_of_the_server(emptied, admin, museum):
    def listed(path, size=1):
        return admin.post("/v1/imports", json={"files": [{"path": path, "size": size}]})

    for path in ("../a.jpg", "/a.jpg", "a//b.jpg", "a\0.jpg", "", "a/" * 40 + "b", "a" * 300):
        assert refused(listed(path)) == (400, "bad_request"), path
    assert refused(listed("huge.tif", limits.MAX_UPLOAD_BYTES + 1)) == (413, "limit")
    address = f"/v1/imports/{listed('a.jpg').json()['id']}"
    assert "a.jpg is not uploaded" in admin.post(f"{address}/runs", json={}).text
    for path, content in [("a.jpg", b"longer"), ("b.jpg", b"1"), ("../b.csv", b"1")]:
        put = admin.put(f"{address}/files", params={"path": path}, content=content)
        assert refused(put) == (400, "bad_request")
    admin.put(f"{address}/files?path=a.jpg", content=b"1")
    assert refused(admin.post(f"{address}/runs", json={"sheet": "/a.csv"}))[0] == 400
    assert refused(admin.get(f"{address}/thumbnail?path=b.jpg")) == (404, "not_found")
    damaged = run_import(admin, address)
    assert [path for path, _ in notes(damaged)] == ["a.jpg"]
    admin.put(f"{address}/files?path=late.csv", content=b"number,title\na,Vase\n")
    no_ids = run_import(admin, address)
    assert no_ids["state"] == "stopped" and "late.csv" in no_ids["error"]
    assert str(emptied.catalog) not in repr((damaged, no_ids))


def test_files_that_were_lost_are_asked_for_again(emptied, admin, museum):
    address = upload(admin, museum)
    shutil.rmtree(emptied.catalog / "cache" / ".imports")
    assert "choose them again" in admin.post(f"{address}/runs", json={}).text
    assert run_import(admin, upload(admin, museum))["objects"]["added"] == 2


def test_a_load_that_is_stopped_carries_on(admin, tmp_path):
    folder = write_pictures(tmp_path / "many", {f"{seed}.jpg": seed for seed in range(150)})
    address = upload(admin, folder)
    admin.post(f"{address}/runs", json={"dry_run": False}).raise_for_status()
    assert refused(admin.post(f"{address}/runs", json={})) == (409, "conflict")
    admin.post(f"{address}/stop").raise_for_status()
    stopped = admin.get(address).json()
    assert (stopped["state"], stopped["error"]) == ("stopped", None)
    assert stopped["done"] == admin.get("/v1/objects").json()["total"] < 150
    assert run_import(admin, address)["objects"]["added"] == 150 - stopped["done"]
