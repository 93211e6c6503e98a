"""Whole searches, with pixels, among drawn objects of the kinds that fool a search."""

import gc
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from benchmarks.photo_sets import make_model
from bestfirst import QueryFeatures
from bestfirst_cli.evaluation.memory_catalog import Indexed
from bestfirst_common.geometry.pixels import Patch
from bestfirst_common.imaging.patches import mapped
from bestfirst_common.imaging.stored_photo import encode_jpeg
from bestfirst_common.scoring.assessment import Assessor
from bestfirst_common.scoring.verdict import Judge
from bestfirst_proto.limits import DEFAULT_BUDGET
from tests.support import scenes
from tests.support.drawn import family, photo_of

SEEDS = range(2)


@cache
def model(kind, seed, member):
    return make_model([family(kind, seed)[member]])


@cache
def query(kind, seed, member):
    return QueryFeatures.of(photo_of(family(kind, seed)[member], 10 * seed + member))


def catalog_of(kind, seed, members):
    return Indexed.of({f"member {one}": model(kind, seed, one) for one in members})


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    "kind", ["colourways", "volumes", "frames", "marks", "pages", "codes", "logos"]
)
def test_each_member_of_a_family_is_named(kind, seed):
    members = range(len(family(kind, seed)))
    catalog = catalog_of(kind, seed, members)
    assert [catalog.search(query(kind, seed, one)).answer for one in members] == catalog.names


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", ["colourways", "frames", "marks", "pages", "codes", "logos"])
def test_a_stranger_of_the_same_design_is_not_in_the_catalog(kind, seed):
    others = range(1, len(family(kind, seed)))
    for members in (others, others[:1]):
        assert catalog_of(kind, seed, members).search(query(kind, seed, 0)).answer is None


@pytest.mark.parametrize("kind", ["colourways", "volumes"])
@pytest.mark.parametrize("pixels", [True, False])
def test_a_catalogs_own_file_never_matches_its_sibling(kind, pixels):
    catalog = catalog_of(kind, 0, range(3))
    for name, flat in zip(catalog.names, family(kind), strict=False):
        found = catalog.search(QueryFeatures.of(flat), pixels=pixels)
        assert found.answer == name or (not pixels and found.answer is None and name in found.ties)


def test_volumes_whose_number_is_hidden_are_ambiguous():
    first, second, *_ = family("volumes")
    differs = cv2.dilate((first != second).any(axis=2).astype(np.uint8), np.ones((41, 41)))
    covered = np.where(differs[..., None], np.uint8([205, 150, 125]), first)
    found = catalog_of("volumes", 0, range(2)).search(QueryFeatures.of(photo_of(covered)))
    assert (found.ranked.verdict, found.answer) == ("ambiguous", None)
    assert sorted(found.ties) == ["member 0", "member 1"]
    assert found.ranked.confidence <= 0.5


@pytest.mark.parametrize("pixels", [True, False])
def test_copies_are_a_match_with_ties_though_resized_and_saved_again(pixels):
    flat = family("pictures")[0]
    smaller = encode_jpeg(cv2.resize(flat, None, fx=0.7, fy=0.7, interpolation=cv2.INTER_AREA))
    original = model("pictures", 0, 0)
    catalog = Indexed.of({"first": original, "copy": original, "smaller": make_model([smaller])})
    found = catalog.search(query("pictures", 0, 0), pixels=pixels)
    assert (found.answer, found.ties) == ("first", ["copy", "smaller"])


def test_a_mirrored_photo_matches_and_its_outline_is_mirrored():
    flat, catalog = family("pictures")[0], catalog_of("pictures", 0, range(2))
    flipped = catalog.search(QueryFeatures.of(np.ascontiguousarray(flat[:, ::-1])))
    (detection,) = flipped.ranked.detections
    assert (flipped.answer, detection.mirrored) == ("member 0", True)
    top_left = mapped(detection.query_from_view, np.zeros((1, 2)))[0]
    assert top_left == pytest.approx([flat.shape[1] / max(flat.shape), 0], abs=0.03)
    assert not catalog.search(QueryFeatures.of(flat)).ranked.detections[0].mirrored


def test_a_stranger_is_refused_long_before_the_budget_ends():
    found = catalog_of("pictures", 0, range(2)).search(query("pictures", 1, 0))
    assert found.ranked.verdict == "no_match"
    assert found.bytes_sent <= DEFAULT_BUDGET / 2
    assert found.ranked.confidence < 0.1


def test_a_match_is_not_lost_while_the_search_waits_for_its_shape(monkeypatch):
    faces = scenes.thing(scenes.POSTER).faces
    catalog = Indexed.of({"poster": make_model([faces[0].texture])})
    pair = QueryFeatures.of([scenes.photo_of(faces, scenes.camera_at(yaw)) for yaw in (-10, 15)])
    screen, seen = Assessor.screen, []

    def only_at_first(self, evidence):
        seen.append(evidence.feature_count)
        return screen(self, evidence) if evidence.feature_count == 16 else []

    monkeypatch.setattr(Assessor, "screen", only_at_first)
    assert catalog.search(pair).answer == "poster"
    assert 16 < max(seen) <= 248


def test_a_picture_that_fits_better_later_does_not_end_a_tie_with_its_object(monkeypatch):
    box = scenes.thing(scenes.BOX).faces
    picture = scenes.photo_of(box, scenes.camera_at(40))
    views = [scenes.photo_of(box, scenes.camera_at(yaw)) for yaw in (20, 40, 60)]
    catalog = Indexed.of({"box": make_model(views), "picture": make_model([picture])})
    examine = Judge._examine

    def picture_alone_later(self, evidence, place, bar):
        if evidence.feature_count > 16:
            candidates = evidence.candidates.copy()
            candidates["place"][candidates["object"] == catalog.names.index("box")] = -1
            evidence = replace(evidence, candidates=candidates)
        return examine(self, evidence, place, bar)

    monkeypatch.setattr(Judge, "_examine", picture_alone_later)
    found = catalog.search(QueryFeatures.of([picture, picture]))  # which show no shape
    assert (found.ranked.verdict, sorted(found.ties)) == ("ambiguous", ["box", "picture"])


@pytest.mark.parametrize("find_all", [False, True])
def test_a_querys_patches_end_with_it_and_wait_for_no_collector(find_all):
    catalog, photo = catalog_of("pictures", 0, range(2)), query("pictures", 0, 0)
    gc.collect()
    gc.disable()
    try:
        before = sum(isinstance(one, Patch) for one in gc.get_objects())
        assert catalog.search(photo, find_all=find_all).answer == "member 0"
        assert sum(isinstance(one, Patch) for one in gc.get_objects()) == before
    finally:
        gc.enable()
