"""`add`, `list` and `remove` do through a gateway what they do to a folder."""

import shutil

import pytest
from typer.testing import CliRunner

from bestfirst import AccessError, Catalog, Entry, RequestError, Source, UnavailableError
from bestfirst_cli import remote_catalog
from bestfirst_cli.main import app
from bestfirst_cli.opening import open_catalog
from bestfirst_common.catalog.checks import MAX_NAME
from tests.support.pictures import picture, write_pictures
from tests.support.processes import free_port


def run(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)))
    error = None if isinstance(done.exception, SystemExit) else repr(done.exception)
    return done.exit_code, done.stdout, error


def test_each_step_has_the_same_outcome(emptied, sample, tmp_path):
    photos, local = tmp_path / "photos", tmp_path / "local"
    first, second, *_ = sorted((sample / "catalog").iterdir())
    shutil.copytree(first, photos / "007")
    shutil.copy(second / "front.jpg", photos / "花瓶 (1).JPG")
    remote = ["--catalog", emptied.url, "--key", emptied.admin_key]

    def both(*arguments):
        outcome = run(*arguments, *remote)
        assert outcome == run(*arguments, "--catalog", local)
        return outcome

    assert "2 added" in both("add", photos, "--tag", "new", "--meta", '{"room": 4}')[1]
    assert "2 unchanged" in both("add", photos)[1]
    shutil.copy(second / "left.jpg", photos / "007" / "left.jpg")
    (photos / "007" / "cut.jpg").write_bytes((first / "left.jpg").read_bytes()[:2000])
    assert "replace" not in both("add", photos, "--dry-run")[1].replace("0 replaced", "")
    status, output, _ = both("add", photos, "--replace")
    assert (status, "1 replaced" in output) == (1, True)
    shutil.copytree(second, tmp_path / "elsewhere" / "007", ignore=shutil.ignore_patterns("l*"))
    assert both("add", tmp_path / "elsewhere")[0] == 1  # another source for the same id
    both("remove", "007", "--view", "right.jpg")
    both("remove", "007", "--tag", "new")
    (photos / "007" / "cut.jpg").unlink()
    again = both("add", photos, "--tag", "new", "--json")[1]
    assert '"edits_kept": ["tags of 007"], "removed_photos": ["right.jpg of 007"]' in again
    assert "NotFoundError" in both("remove", "007", "unknown")[2]
    assert "NotFoundError" in both("list", "..")[2]
    assert "the nearest is 'new'" in both("list", "--tag", "New", "--json")[2]
    assert both("list", "--tag", "new", "--find", "nothing")[:2] == (0, "")
    assert len(both("list", "--json")[1].splitlines()) == 2

    run("export", tmp_path / "export", "--catalog", local)
    assert run("remove", "007", "花瓶 (1)", *remote)[0] == 0
    assert run("add", tmp_path / "export", *remote)[0] == 0
    with Catalog(local) as here, open_catalog(emptied.url, emptied.admin_key) as there:
        assert there.list() == here.list()


def test_a_corrected_sheet_moves_photos_and_clears_values(emptied, tmp_path):
    sheet = write_pictures(tmp_path, {"a.jpg": 1, "b.jpg": 2}) / "t.csv"
    remote = ["--catalog", emptied.url, "--key", emptied.admin_key]
    for rows in ("vase,b.jpg,Vase\nbowl,a.jpg,Bowl", "vase,a.jpg,\nbowl,b.jpg,Bowl"):
        sheet.write_text(f"id,photo,title\n{rows}")
        status, output, _ = run("add", "--csv", sheet, *remote)
    assert status == 0 and "cleared 1 value" in output and "warning" not in output
    with open_catalog(emptied.url, emptied.admin_key) as there:
        assert [[view.name for view in one.views] for one in there.list()] == [["b.jpg"], ["a.jpg"]]


def test_an_export_with_the_longest_view_names_goes_through_a_gateway(emptied, tmp_path):
    with Catalog(tmp_path / "local") as here:
        here.add("vase", [Source(picture(seed), "v" * MAX_NAME) for seed in (1, 2)])
        here.export(tmp_path / "export")
        expected = here.list()
    assert max(len(view.name) for view in expected[0].views) > MAX_NAME  # it was named apart
    assert (
        run("add", tmp_path / "export", "--catalog", emptied.url, "--key", emptied.admin_key)[0]
        == 0
    )
    with open_catalog(emptied.url, emptied.admin_key) as there:
        assert there.list() == expected


def test_a_large_object_goes_in_parts_and_only_once(emptied, sample, monkeypatch):
    monkeypatch.setattr(remote_catalog, "UPLOAD_BYTES", 1)
    views = sorted(min((sample / "catalog").iterdir()).iterdir())[:2]
    entry = Entry("a/b", [Source(view) for view in views])
    with open_catalog(emptied.url, emptied.admin_key) as catalog:
        [outcome] = catalog.add_many([entry])
        [again] = remote_catalog._uploads(entry, catalog.get("a/b"), outcome)
    assert (outcome.status, outcome.added) == ("added", [view.name for view in views])
    assert again.files == []


def test_a_wrong_address_or_key_gets_a_sentence(guarded, other_site):
    for address, key, error, words in [
        (guarded.url, None, AccessError, "--key"),
        (other_site, None, UnavailableError, "not as a bestfirst gateway"),
        (f"http://127.0.0.1:{free_port()}", None, UnavailableError, "Cannot reach"),
        ("http://me:secret@127.0.0.1", None, RequestError, "looks like"),
    ]:
        with pytest.raises(error, match=words), open_catalog(address, key) as catalog:
            catalog.list()
    with pytest.raises(AccessError, match="in the clear"):
        open_catalog("http://gateway.example", guarded.admin_key)
