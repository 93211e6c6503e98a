import json
import re
import shutil
import sys
from collections import Counter
from statistics import mean, median

import pytest
from PIL import Image
from typer.testing import CliRunner

from bestfirst import Catalog, RequestError
from bestfirst_cli.evaluation import running
from bestfirst_cli.main import app
from bestfirst_common.pipeline import METHODS

MARKUP = "<img src=x onerror=1>&[bold]\x1b"


def evaluate(*arguments):
    return CliRunner().invoke(app, ["evaluate", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture
def objects(sample, tmp_path):
    """Two objects with two views each, and no queries."""
    for folder in sorted((sample / "catalog").iterdir())[:2]:
        ignore = shutil.ignore_patterns("left.jpg")
        shutil.copytree(folder, tmp_path / "objects" / folder.name, ignore=ignore)
    return tmp_path / "objects"


def test_the_figures_are_those_of_a_real_catalog(sample, sample_catalog, known_photos, monkeypatch):
    reads, read_photo = Counter(), running.read_query_photo
    monkeypatch.setattr(
        running,
        "read_query_photo",
        lambda path, **more: reads.update([path]) or read_photo(path, **more),
    )
    methods = ["--method", "auto", "--method", "embedded"]
    result = evaluate(sample, *methods, "--max-bytes", 256, "--max-bytes", 512, "--json")
    figures = json.loads(result.stdout)
    assert (result.exit_code, figures["objects"], figures["catalog_photos"]) == (0, 6, 18)
    assert (list(figures["photos"]), list(figures["pairs"])) == (["auto"], ["auto", "embedded"])
    assert figures["photos"]["auto"]["false_accepts"]["total"] == 2
    assert set(reads.values()) == {1}

    pairs = [known_photos[n : n + 2] for n in range(0, len(known_photos), 2)]
    with Catalog(sample_catalog) as catalog:
        for kind, queries in ("photos", [[photo] for photo in known_photos]), ("pairs", pairs):
            own = figures[kind]["auto"]
            verdicts = [(catalog.search(photos), photos[0].parent.name) for photos in queries]
            assert own["right"]["count"] == sum(found.object == name for found, name in verdicts)
            assert own["median_bytes"] == median(found.bytes_sent for found, _ in verdicts)
        whole = [catalog.search(p, max_bytes=256, early_stop=False) for p in known_photos]
    assert figures["photos"]["auto"]["recall"][0]["mean_bytes"] == mean(r.bytes_sent for r in whole)


def test_the_report_shows_failures_and_keeps_names_as_text(objects, tmp_path):
    first, second = sorted(objects.iterdir())
    shutil.move(first / "right.jpg", first / "1.jpg")
    shutil.copy(second / "front.jpg", first / "mislabelled.jpg")
    first.rename(objects / MARKUP)
    result = evaluate(objects, "--max-bytes", 512, "--out", tmp_path / "out")
    assert result.exit_code == 0
    assert all(name in result.stdout for name in METHODS)

    own = json.loads((tmp_path / "out/figures.json").read_text())["photos"]["auto"]
    [failure] = [failure for failure in own["failures"] if failure["fault"] == "wrong"]
    assert (failure["relevant"], failure["taken_for"]) == ([MARKUP], second.name)
    page = (tmp_path / "out/report.html").read_text()
    assert "Matched to a wrong object (1)" in page
    assert "&lt;img src=x onerror=1&gt;&amp;[bold]\\x1b/mislabelled.jpg" in page
    sources = Counter(re.findall(r"<img src=\"?([^;\s]*)", page))
    assert set(sources) == {"data:image/svg+xml", "data:image/jpeg"}


@pytest.mark.parametrize("index", ["multicurves", "exact"])
def test_another_index(objects, index):
    result = evaluate(objects, "--index", index, "--method", "vote", "--max-bytes", 1024, "--json")
    assert json.loads(result.stdout)["photos"]["vote"]["recall"][0]["recall"]["value"] == 1


def test_bad_photos_do_not_stop_the_others(objects):
    first = min(objects.iterdir())
    (first / "damaged.jpg").write_text("no photo")
    (objects / "blank").mkdir()
    for name in "1.png", "2.png":
        Image.new("L", (64, 48), name == "1.png").save(objects / "blank" / name)
    result = evaluate(objects, "--max-bytes", 256, "--json")
    figures = json.loads(result.stdout)
    assert result.exit_code == 1
    assert result.stderr.count("damaged.jpg") == len(figures["errors"]) == 1
    assert [figures["photos"]["auto"][key]["count"] for key in ("right", "missed")] == [2, 1]


def test_a_missing_extra_is_named_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(RequestError, match="pip install matplotlib"):
        evaluate(tmp_path / "not even there", "--out", tmp_path)


def test_an_unwritable_folder_is_named_before_any_work(objects, monkeypatch):
    monkeypatch.delattr(running.Evaluation, "run")
    with pytest.raises(RequestError, match="Cannot write the report"):
        evaluate(objects, "--out", min(objects.glob("*/*.jpg")))
