"""Two-photo queries through all the stages, for `auto` and the methods of Wu, Li and Flierl."""

from functools import cache

import numpy as np
import pytest

from bestfirst import Catalog, QueryFeatures
from bestfirst_cli.evaluation.memory_catalog import Indexed
from bestfirst_cli.samples.scene import Camera, photograph, poster
from bestfirst_common.imaging.photo import read_photo
from bestfirst_common.sfm.object_model import build_model, model_of
from bestfirst_proto.errors import RequestError
from tests.support.scenes import BOX, OTHER_BOX, POSTER, camera_at, photo_of, thing, views_of

PUBLISHED = ["embedded", "visual", "rerank3d"]


@cache
def models():
    things = {"box": BOX, "poster": POSTER, "other": OTHER_BOX}
    return {name: model_of(views_of(number, 20, 40, 60)) for name, number in things.items()}


@cache
def print_of_box():
    return photograph(thing(BOX).faces, camera_at(40), np.random.default_rng(0))


def photos_of_print(*yaws):
    return [photo_of([poster(print_of_box(), 1.8)], Camera.orbiting(y, 3, 1.85)) for y in yaws]


@cache
def pair_of(what):
    if what == "print":
        return QueryFeatures.of(photos_of_print(-12, 5))
    return QueryFeatures.of([view.photo for view in views_of(what, 35, 48)])


def seen(outcome):
    return outcome.answer, outcome.ranked.detections[0].shape


@pytest.mark.parametrize(
    ("what", "expected"),
    [(BOX, ("box", "solid")), (POSTER, ("poster", "flat")), ("print", ("box", "flat"))],
)
def test_two_photos_show_the_shape(what, expected):
    assert seen(Indexed.of(models()).search(pair_of(what))) == expected


def test_one_photo_or_a_camera_that_only_turned_does_not():
    camera = camera_at(35)
    nod = Camera.orbiting(5, 0, 0).camera_from_world
    turned = Camera(nod @ camera.camera_from_world, camera.centre)
    photos = [photo_of(thing(BOX).faces, c) for c in (camera, turned)]
    for query in (photos[0], photos):
        assert seen(Indexed.of(models()).search(QueryFeatures.of(query))) == ("box", "unknown")


@pytest.mark.parametrize("scanned", [True, False])
def test_an_object_and_a_poster_of_it_are_told_apart(scanned):
    photos = [read_photo(print_of_box())] if scanned else photos_of_print(-8, 10)
    catalog = Indexed.of(models() | {"print": build_model(photos, "normal")})
    assert seen(catalog.search(pair_of(BOX))) == ("box", "solid")
    assert seen(catalog.search(pair_of("print"))) == ("print", "flat")


@pytest.mark.parametrize("method", PUBLISHED)
@pytest.mark.parametrize("names", [("box", "poster", "other"), ("box",)])
def test_a_published_method_matches_only_at_the_end(method, names):
    catalog = Indexed.of({name: models()[name] for name in names})
    outcome = catalog.search(pair_of(BOX), method=method, max_bytes=3000, pixels=False)
    assert outcome.answer == "box"
    assert outcome.bytes_sent > 2900


@pytest.mark.parametrize("method", PUBLISHED)
def test_a_first_object_that_geometry_does_not_confirm_is_no_match(method):
    outcome = Indexed.of(models()).without(["box"]).search(pair_of(BOX), method=method)
    assert outcome.ranking
    assert outcome.answer is None


@pytest.mark.parametrize("method", ["embedded", "rerank3d"])
def test_a_method_that_needs_3d_says_so(method):
    one_photo = QueryFeatures.of(views_of(BOX, 35)[0].photo)
    with pytest.raises(RequestError, match="needs 3D"):
        Indexed.of(models()).search(one_photo, method=method)


def test_the_samples_posters_are_flat_and_its_boxes_are_not(sample, sample_catalog):
    names = [thing(number, seed=1).name for number in range(6)]
    with Catalog(sample_catalog) as catalog:
        results = [catalog.search(sorted((sample / "queries" / name).iterdir())) for name in names]
    assert [result.object for result in results] == names
    boxes, posters = ({result.shape for result in results[start::2]} for start in range(2))
    assert posters == {"flat"}
    assert boxes - {"unknown"} == {"solid"}
