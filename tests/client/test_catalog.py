"""Each test of `location` runs on SQLite and, under the `cluster` mark, on PostgreSQL."""

import io
import os
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from bestfirst import Catalog, LimitError, NotFoundError, PhotoError, RequestError
from bestfirst_common.catalog import merging
from bestfirst_common.catalog.entries import Entry, Source
from bestfirst_common.importing.gathering import gather
from tests.support.catalogs import contents
from tests.support.pictures import picture, write_pictures
from tests.support.postgres import location, postgres_server  # noqa: F401


@pytest.fixture
def catalog(location):  # noqa: F811
    with Catalog(location) as opened:
        opened.location = location
        yield opened


def names(catalog, id):
    return [view.name for view in catalog.get(id).views]


def test_an_object_is_found_once_added_and_not_once_removed(catalog):
    catalog.add("vase", picture(1), metadata={"room": 4})
    catalog.add("bowl", [Image.fromarray(picture(2))])
    found = catalog.search(picture(1))
    assert (found.object, found.metadata) == ("vase", {"room": 4})
    catalog.edit("vase", metadata={"room": 5})
    assert catalog.search(picture(1)).metadata == {"room": 5}
    catalog.remove("vase")
    assert catalog.search(picture(1)).verdict == "no_match"


def test_adding_a_view_updates_the_3d_model(catalog, sample):
    first, *others = sorted(min((sample / "catalog").iterdir()).glob("*.jpg"))
    catalog.add("box", first, metadata={"kept": True})
    assert catalog.get("box").points == 0
    assert catalog.add("box", others).added == [path.name for path in others]
    assert catalog.get("box").points > 50
    assert catalog.get("box").metadata == {"kept": True}
    for path in others:
        catalog.remove_view("box", path.name)
    assert (names(catalog, "box"), catalog.get("box").points) == ([first.name], 0)
    with pytest.raises(RequestError, match="only view"):
        catalog.remove_view("box", first.name)


def test_unchanged_files_are_not_even_read(catalog, tmp_path, monkeypatch):
    photos = list(write_pictures(tmp_path / "p", {"a.jpg": 1, "b.jpg": 2}).iterdir())
    catalog.add("vase", photos)
    photos[0].touch()
    assert catalog.add("vase", photos).status == "unchanged"
    monkeypatch.setattr(merging, "read_file", None)
    assert sorted(catalog.add("vase", photos).skipped) == ["a.jpg", "b.jpg"]


def test_a_file_edited_with_its_size_and_time_kept_replaces_its_view(catalog, tmp_path):
    path = tmp_path / "scan.bmp"
    Image.fromarray(picture(1)).save(path)
    catalog.add("vase", path)
    before = path.stat()
    Image.fromarray(picture(2)).save(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(RequestError, match="--replace"):
        catalog.add("vase", path)
    assert catalog.add("vase", path, replace=True).replaced == ["scan.bmp"]
    assert [catalog.search(picture(seed)).object for seed in (1, 2)] == [None, "vase"]


def test_views_follow_files_that_move_and_swap_names(catalog, tmp_path):
    old = write_pictures(tmp_path / "old", {"a.jpg": 1, "b.jpg": 2, "c.jpg": 3})
    catalog.add("vase", sorted(old.iterdir()))
    new = write_pictures(tmp_path / "new", {"a.jpg": 2, "b.jpg": 1, "c.jpg": 4})
    outcome = catalog.add("vase", sorted(new.iterdir()), replace=True)
    assert (outcome.added, outcome.replaced) == ([], ["c.jpg"])
    assert names(catalog, "vase") == ["b.jpg", "a.jpg", "c.jpg"]


def test_different_photos_with_one_name_are_all_kept(catalog, tmp_path):
    write_pictures(tmp_path, {"a/front.jpg": 1, "b/front.jpg": 2, "c/copy.jpg": 1})
    photos = sorted(tmp_path.glob("*/*.jpg"))
    catalog.add("vase", photos)
    catalog.add("vase", Source(picture(3), "front.jpg"))
    assert catalog.add("vase", photos).status == "unchanged"
    assert names(catalog, "vase") == ["front.jpg", "front (2).jpg", "front (3).jpg"]


def test_detail_and_focal_length_can_be_given_later_and_then_stay(catalog, tmp_path):
    Image.fromarray(picture(1, (750, 500))).save(path := tmp_path / "wall.jpg")
    catalog.add("wall", path)
    assert Image.open(io.BytesIO(catalog.photo("wall"))).width == 640
    catalog.add("wall", path, detail="high", focal_35mm=72)
    assert catalog.add("wall", path).status == "unchanged"
    assert Image.open(io.BytesIO(catalog.photo("wall"))).width == 750
    assert Image.open(io.BytesIO(catalog.thumbnail("wall", longest=150))).size == (150, 100)
    assert catalog.get("wall").views[0].focal == pytest.approx(2)


def test_a_bad_photo_fails_add_whole_but_stops_nothing_in_add_many(catalog):
    photos = [Source(picture(1)), Source(b"junk", "junk.jpg")]
    with pytest.raises(PhotoError, match=r"junk\.jpg"):
        catalog.add("vase", photos)
    assert catalog.count() == 0
    outcomes = list(
        catalog.add_many([Entry("", photos), Entry("x", photos[1:]), Entry("y", photos)])
    )
    assert [(o.status, len(o.errors)) for o in outcomes] == [("failed", 1)] * 2 + [("added", 1)]


def test_entries_for_one_id_apply_in_order(local):
    local.add("vase", picture(1), tags=["hall"])
    entries = [Entry("vase", tags=["store"]), Entry("vase", tags=["hall"])]
    entries += [Entry("bowl", [Source(picture(2))]), Entry("bowl", tags=["new"])]
    assert all(one.status in ("added", "updated") for one in local.add_many(entries))
    assert local.tags() == {"hall": 1, "new": 1}


def test_pages_come_in_code_point_order(catalog):
    ids = sorted(["007", "7", "B", "a", "b", "E.12/3", "é", "花", "a b", "a_b"])
    entries = [Entry(id, [Source(picture(1, (12, 12)))], tags=["x"] * (id < "a")) for id in ids]
    list(catalog.add_many(reversed(entries)))
    paged = []
    while page := catalog.list(after=paged[-1] if paged else None, limit=3):
        paged += [one.id for one in page]
    assert paged == ids
    assert [one.id for one in catalog.list(tag="x", after="7")] == ["B", "E.12/3"]
    assert (catalog.count(), catalog.count(tag="x"), catalog.tags()) == (10, 4, {"x": 4})


def test_a_tag_limits_the_search_before_ranking(catalog):
    copies = [Entry(f"copy {n}", [Source(picture(1))], tags=["store"]) for n in range(20)]
    list(catalog.add_many(copies))
    catalog.add("shown", np.clip(picture(1) * 0.7 + picture(2) * 0.3, 0, 255))
    catalog.edit("shown", tags=["hall"])
    assert catalog.search(picture(1), top=1).object != "shown"
    found = catalog.search(picture(1), tag="hall", top=1)
    assert (found.object, [row.object for row in found.ranking]) == ("shown", ["shown"])


def test_both_spellings_of_an_accent_are_one_id(catalog):
    catalog.add("cafe\u0301", picture(1), tags=["e\u0301te\u0301"])
    catalog.add("caf\u00e9", picture(2))
    assert [(one.id, len(one.views)) for one in catalog.list(tag="été")] == [("café", 2)]
    catalog.remove("cafe\u0301")
    assert catalog.count() == 0


def test_an_unknown_id_changes_nothing(catalog):
    catalog.add("vase", picture(1))
    for act in (catalog.get, catalog.edit, catalog.photo, lambda id: catalog.remove("vase", id)):
        for id in ("Vase", "a\0b", "\udc80"):
            with pytest.raises(NotFoundError):
                act(id)
    assert catalog.count() == 1


def test_threads_that_add_to_one_object_lose_no_view(catalog):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: catalog.add("vase", picture(n), tags=[f"t{n}"]), range(4)))
    assert (len(catalog.get("vase").views), len(catalog.get("vase").tags)) == (4, 4)


def test_of_several_that_want_a_new_id_at_once_one_gets_it(catalog):
    with ThreadPoolExecutor(4) as pool:
        jobs = [pool.submit(catalog.add, "vase", picture(n), only_new=True) for n in range(4)]
    assert sum("already" in str(job.exception()) for job in jobs) == 3
    assert len(catalog.get("vase").views) == 1


def test_an_export_reads_back_equal_and_stays_in_its_folder(catalog, tmp_path):
    ids = ["..", "../up", "/etc/x", "a\\b", ".hidden", "Vase", "vase", "NUL", "=1+1", "花" * 200]
    ids += ["metadata.json", "__MACOSX", "x.", "x%"]
    for seed, id in enumerate(ids):
        metadata = {"tags": ["not one"], "n": [seed, None], "é": "\0"}
        catalog.add(id, Source(picture(seed, (60, 48)), "../x.png"), metadata=metadata, tags=["t"])
    catalog.add("vase", [Source(picture(50, (900, 600)), "X.png"), Source(picture(51), "a")])
    catalog.add("vase", picture(52), detail="high", focal_35mm=50)
    folder = tmp_path / "outer" / "export"
    assert catalog.export(folder) == len(ids)
    assert list(folder.parent.iterdir()) == [folder]
    assert len({path.name.casefold() for path in folder.iterdir()}) == len(ids)
    with Catalog(tmp_path / "copy") as copy:
        list(copy.add_many(gather([folder]).entries))
    assert contents(tmp_path / "copy") == contents(catalog.location)
    assert {one.status for one in catalog.add_many(gather([folder]).entries)} == {"unchanged"}
    with pytest.raises(RequestError, match="not empty"):
        catalog.export(folder)


@pytest.fixture
def local(tmp_path):
    with Catalog(tmp_path / "local") as opened:
        yield opened


def test_removed_and_replaced_photos_are_gone_from_the_files(local, tmp_path):
    def is_on_disk(jpeg):
        # Another process reads: closing a SQLite file would drop this one's locks.
        files = [path for path in (tmp_path / "local").rglob("*") if path.is_file()]
        data = subprocess.check_output(["cat", *files])
        return any(jpeg[at : at + 32] in data for at in range(1000, len(jpeg) - 32, 500))

    local.add("vase", [Source(picture(n), f"{n}.jpg", origin=f"camera {n}") for n in range(3)])
    for view, act in (
        ("0.jpg", lambda: local.remove_view("vase", "0.jpg")),
        ("1.jpg", lambda: local.add("vase", Source(picture(9), origin="camera 1"), replace=True)),
        ("2.jpg", lambda: local.remove("vase")),
    ):
        jpeg = local.photo("vase", view)
        assert is_on_disk(jpeg)
        act()
        assert not is_on_disk(jpeg)


def test_bare_and_duplicate_photos_get_a_warning(local):
    original = Image.fromarray(picture(1)).resize((800, 600))
    assert local.add("vase", original).warnings == []
    assert local.add("bowl", picture(2)).warnings == []
    assert local.add("vase", original.resize((700, 525))).warnings == []
    original.resize((500, 375)).save(smaller := io.BytesIO(), "JPEG", quality=60)
    [warning] = local.add("urn", Source(smaller.getvalue(), "urn.jpg")).warnings
    assert warning.startswith("urn.jpg of urn duplicates") and "of vase" in warning
    [warning] = local.add("wall", np.full((480, 640), 200, np.uint8)).warnings
    assert "too little texture" in warning


@pytest.mark.parametrize("shape", [(1, 1), (1, 5000), (5000, 1), (2, 2)])
def test_one_pixel_and_one_row_cause_no_crash(local, shape):
    pixels = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    assert len(local.add("speck", [pixels, 255 - pixels]).warnings) == 2
    local.add("vase", picture(1))
    assert local.search(pixels).verdict == "no_match"


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


@pytest.mark.parametrize(
    ("error", "arguments"),
    [
        (RequestError, {"id": 7}),
        (RequestError, {"id": " "}),
        (RequestError, {"id": "a\x1b[2J"}),
        (RequestError, {"photos": []}),
        (RequestError, {"detail": "highest"}),
        (RequestError, {"focal_35mm": float("nan")}),
        (RequestError, {"metadata": [1]}),
        (RequestError, {"metadata": {"a": float("nan")}}),
        (RequestError, {"metadata": {"a": {1}}}),
        (RequestError, {"metadata": {"a": "\ud800"}}),
        (LimitError, {"id": "x" * 201}),
        (LimitError, {"tags": [str(n) for n in range(65)]}),
        (LimitError, {"photos": [b""] * 201}),
        (LimitError, {"metadata": {"a": "x" * 65536}}),
        (LimitError, {"metadata": {"a": 2**64}}),
        (LimitError, {"metadata": nested(17)}),
        (LimitError, {"metadata": {"a": [[[[0] * 999] * 999] * 999] * 999}}),
    ],
)
def test_bad_arguments_are_refused(local, error, arguments):
    with pytest.raises(error):
        local.add(**{"id": "vase", "photos": picture(1), **arguments})
    assert local.count() == 0


def test_what_is_at_the_limits_comes_back_from_a_search(local):
    metadata = {"deep": nested(15), "big": 2**64 - 1, "long": "x" * 65_000}
    local.add("x" * 200, picture(1), metadata=metadata, tags=[str(n) for n in range(64)])
    assert local.search(picture(1), tag="63").metadata == metadata


def test_a_restored_backup_does_not_get_the_old_ids(local, tmp_path):
    def copy(source, target):
        with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
            old.backup(new)

    file, backup = tmp_path / "local" / "catalog.sqlite", tmp_path / "backup"
    local.add("vase", picture(1))
    copy(file, backup)
    local.add("bowl", picture(2))
    assert local.search(picture(2)).object == "bowl"
    copy(backup, file)
    local.add("urn", picture(3))
    assert local.search(picture(3)).object == "urn"


def test_a_script_needs_no_main_guard(tmp_path):
    write_pictures(tmp_path, {"a.jpg": 1, "b.jpg": 2})
    script = "from bestfirst import Catalog\nprint(Catalog('c').add('x', ['a.jpg', 'b.jpg']).added)"
    (tmp_path / "script.py").write_text(script)
    printed = subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, text=True)
    assert printed == "['a.jpg', 'b.jpg']\n"
