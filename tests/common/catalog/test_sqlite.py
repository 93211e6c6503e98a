import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from bestfirst import BusyError, Catalog, CatalogError
from bestfirst_common.catalog.database import Database
from bestfirst_common.catalog.directory import Directory
from bestfirst_common.importing.gathering import gather
from tests.common.catalog.test_format_1 import FIXTURE
from tests.support.catalogs import contents
from tests.support.gateways import browser_of, search, uploads
from tests.support.pictures import picture, write_pictures
from tests.support.processes import Server, environment, wait_for

OLD_SQLITE = Path(__file__).parents[3] / ".tools/sqlite=3.26/lib/libsqlite3.so.0"
# Root may write anywhere, until it gives that up.
PYTHON = [*["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0), sys.executable]


def delete_file(folder):
    (folder / "catalog.sqlite").unlink()


@pytest.mark.parametrize("delete", [shutil.rmtree, delete_file])
def test_an_open_catalog_follows_a_new_one_at_its_path(tmp_path, delete):
    photos = write_pictures(tmp_path, {"bowl.jpg": 2})
    with Catalog(folder := tmp_path / "catalog") as catalog:
        catalog.add("vase", picture(1), metadata={"of": "vase"})
        assert catalog.search(picture(1)).object == "vase"
        delete(folder)
        adding = [sys.executable, "-m", "bestfirst_cli", "add", photos / "bowl.jpg"]
        subprocess.run([*adding, "--catalog", folder], check=True)
        catalog.add("urn", picture(3))
        assert [catalog.search(picture(n)).object for n in (1, 2, 3)] == [None, "bowl", "urn"]
        assert list(contents(folder)) == ["bowl", "urn"]
        delete(folder)
        for act in (lambda: catalog.add("cup", picture(4)), lambda: catalog.search(picture(2))):
            with pytest.raises(CatalogError, match="no catalog"):
                act()
        assert not (folder / "catalog.sqlite").exists()


def test_one_catalogs_keys_never_get_anothers_ids(tmp_path):
    changes = {}
    for id in ("vase", "bowl"):
        shutil.rmtree(tmp_path / "catalog", ignore_errors=True)
        with Catalog(tmp_path / "catalog") as catalog:
            catalog.add(id, picture(1))
            changes[id] = catalog._database.change()
    with closing(Database(tmp_path / "catalog")) as database:
        directory = Directory(database)
        for _ in ("not cached", "cached"):
            with pytest.raises(BusyError, match="replaced"):
                directory.describe(1, changes["vase"])
            assert directory.describe(1, changes["bowl"]).id == "bowl"


def test_a_server_follows_a_new_catalog_at_its_path(tmp_path, redis_url):
    vase, bowl, urn = (write_pictures(tmp_path, {f"{n}.jpg": n}) / f"{n}.jpg" for n in range(3))
    folder = tmp_path / "catalog"
    with Server(folder, "--redis", redis_url) as server, browser_of(server.url) as http:

        def found(photo):
            return search(http, photo).json().get("object")

        def posted(id, photo):
            return http.post("/v1/objects", files=uploads(photo), data={"id": id}).status_code

        assert posted("vase", vase) == 201
        wait_for(lambda: found(vase) == "vase")
        shutil.rmtree(folder)
        assert posted("urn", urn) >= 400
        wait_for(lambda: "deleted" in search(http, vase).text)
        with Catalog(folder) as catalog:
            catalog.add("bowl", bowl)
        assert posted("urn", urn) == 201
        wait_for(lambda: found(urn) == "urn")
        assert [found(vase), found(bowl)] == [None, "bowl"]
        scorer = server.children()["scorer"]
        scorer.kill()
        wait_for(lambda: server.children().get("scorer", scorer) != scorer and found(urn))
        assert [found(photo) for photo in (vase, bowl, urn)] == [None, "bowl", "urn"]
    assert list(contents(folder)) == ["bowl", "urn"]


READER = """
import sys
from bestfirst import Catalog, CatalogError
with Catalog(sys.argv[1]) as catalog:
    for line in sys.stdin:
        try:
            print(eval(line), flush=True)
        except CatalogError as error:
            print(error, flush=True)
"""


def set_writable(folder, writable):
    for path in (folder, *folder.rglob("*")):
        path.chmod((0o555 if path.is_dir() else 0o444) | 0o200 * writable)


@pytest.fixture
def reader(tmp_path):
    """Evaluates expressions in a process that has `catalog` open and cannot write to it."""
    started = []

    def ask(expression):
        if not started:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            started.append(subprocess.Popen([*PYTHON, "-c", READER, tmp_path / "catalog"], **pipes))
        print(expression, file=started[0].stdin, flush=True)
        return started[0].stdout.readline().strip()

    yield ask
    started[0].communicate()
    set_writable(tmp_path / "catalog", True)


@pytest.mark.parametrize("state", ["closed", "in use", "copied with its log", "format 1"])
def test_a_read_only_catalog_is_searched_and_exported(tmp_path, reader, state):
    folder, box = tmp_path / "catalog", str(FIXTURE / "box.jpg")
    source = shutil.copytree(FIXTURE, folder if state == "in use" else tmp_path / "source")
    with Catalog(source) as owner:
        if state != "format 1":
            owner.add("vase", picture(1))
        expected = owner.list()
        if state == "closed":
            owner.close()
        if state != "in use":
            original = FIXTURE if state == "format 1" else source
            shutil.copytree(original, folder, ignore=shutil.ignore_patterns("*-shm"))
        set_writable(folder, False)
        before = {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
        assert reader(f"catalog.search({box!r}).object") == "007"
        assert reader(f"catalog.export({str(tmp_path / 'out')!r})") == str(len(expected))
        assert "read-only" in reader(f"catalog.add('new', {box!r})")
        assert "read-only" in reader("catalog.remove('007')")
        assert {path: path.stat().st_mtime_ns for path in folder.rglob("*")} == before
    with Catalog(tmp_path / "copy") as copy:
        list(copy.add_many(gather([tmp_path / "out"]).entries))
        assert [one.views for one in copy.list()] == [one.views for one in expected]


def test_a_reader_that_cannot_write_follows_the_owner(tmp_path, reader):
    for count in (1, 2):
        with Catalog(tmp_path / "catalog") as owner:
            owner.add(str(count), picture(count))
        set_writable(tmp_path / "catalog", False)
        assert reader("catalog.count()") == str(count)
        set_writable(tmp_path / "catalog", True)


@pytest.mark.cluster
@pytest.mark.skipif(not OLD_SQLITE.exists(), reason="SQLite 3.26 is not in .tools")
def test_the_oldest_sqlite_works(tmp_path):
    script = """
import sqlite3
from bestfirst import Catalog, Entry
from bestfirst_common.catalog.directory import Directory
with Catalog('.') as catalog:
    catalog.add('new', 'poster.jpg')
    catalog.remove('E.12/3')
    assert len(list(catalog.add_many([Entry(str(n)) for n in range(1100)]))) == 1100
    assert len(Directory(catalog._database).ids([1] * 1100, 0)) == 1100
    print(sqlite3.sqlite_version, catalog.search('poster.jpg').object)
"""
    folder = shutil.copytree(FIXTURE, tmp_path / "catalog")
    # Python's own comes second, for the functions that it links to and never calls here.
    own = [one.path for one in psutil.Process().memory_maps() if "libsqlite3" in one.path]
    variables = environment(LD_PRELOAD=" ".join([str(OLD_SQLITE), *own]))
    options = {"cwd": folder, "env": variables, "text": True}
    assert subprocess.check_output([sys.executable, "-c", script], **options) == "3.26.0 new\n"


def test_an_older_sqlite_is_refused_with_the_cure(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 7, 17))
    with pytest.raises(CatalogError, match=r"needs 3\.26: install"):
        Catalog(tmp_path)
    assert not list(tmp_path.iterdir())
