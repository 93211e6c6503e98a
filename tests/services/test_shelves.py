"""Every object in view, through the services and the interfaces."""

import asyncio
import json

import numpy as np
import pytest

from bestfirst import AsyncClient, Catalog, Client, QueryFeatures
from bestfirst.query import Query
from bestfirst_proto.limits import MAX_FEATURES
from tests.support.commands import run
from tests.support.gateways import browser_of, search
from tests.support.shelves import CELL, SIZE, assert_each_copy_once, sample_shelf
from tests.support.wire import RECORD, Wire, packed


@pytest.fixture(scope="module")
def shelf(sample, tmp_path_factory):
    jpeg, copies = sample_shelf(sample)
    (path := tmp_path_factory.mktemp("shelf") / "shelf.jpg").write_bytes(jpeg)
    return path, copies


@pytest.fixture(scope="module")
def updates(server, shelf):
    with Client(server.address) as client:
        return list(client.stream(shelf[0], find_all=True))


def test_each_copy_has_its_own_entry_and_the_most_central_is_the_answer(updates, shelf):
    result = updates[-1]
    assert_each_copy_once([(one.object, one.object_outline) for one in result.objects], shelf[1])
    assert (result.object, result.out_of_budget) == (shelf[1][3][0], False)
    assert result.outline == result.objects[0].outline
    assert all(one.pairs is None for one in result.objects)


def test_copies_appear_as_they_are_found_for_the_client_and_subscribers(server, updates):
    counts = [len(update.objects) for update in updates]
    assert counts == sorted(counts)
    assert len(set(counts)) > 3
    with Client(server.address) as client:
        watched = list(client.watch(updates[0].query_id, timeout=30))
    assert [one for update in watched for one in update.found] == updates[-2].objects
    assert watched[-1].objects == updates[-1].objects


def test_every_interface_gives_the_same_copies(server, shelf, updates, tmp_path):
    async def awaited():
        async with AsyncClient(server.address) as client:
            return await client.search(QueryFeatures.of(shelf[0]), find_all=True)

    flags = ["search", shelf[0], "--all", "--server", server.address]
    with Catalog(server.catalog) as catalog, browser_of(server.url) as http:
        results = [
            catalog.search(shelf[0], find_all=True).to_dict(),
            asyncio.run(awaited()).to_dict(),
            search(http, shelf[0], find_all=True).json(),
            json.loads(run(*flags, "--json").stdout),
        ]
    for result in results:
        assert result["objects"] == updates[-1].to_dict()["objects"]
    printed = run(*flags, "--draw", tmp_path / "drawn.jpg").stdout
    assert f"also in view: {shelf[1][0][0]} (3 copies)" in printed
    assert "copies in view: 2" in printed


@pytest.mark.parametrize("budget", [4000, 16_384, 40_000])
def test_a_result_says_when_the_budget_ended_the_search(server, shelf, budget):
    with Client(server.address) as client:
        result = client.search(shelf[0], find_all=True, max_bytes=budget)
    assert result.out_of_budget
    assert result.bytes_sent <= budget
    flags = ["--all", "--max-bytes", budget, "--server", server.address]
    assert "budget ended" in run("search", shelf[0], *flags).stdout
    assert "budget ended" in run("search", shelf[0], *flags, "--csv").stderr


def test_without_pixels_only_features_are_sent_and_pairs_lie_on_their_copy(server, shelf):
    query = Query(shelf[0], find_all=True, pixels=False, pairs=True)
    with Wire(server.address) as wire:
        while not query.done:
            wire.socket.send(query.next_frame())
            assert not query.last_batch.pixels
            (result,) = query.receive(wire.receive())
    assert_each_copy_once([(one.object, one.object_outline) for one in result.objects], shelf[1])
    for one in result.objects:
        offsets = np.array(one.pairs)[:, :2] - np.mean(one.object_outline, axis=0)
        assert np.abs(offsets).max() < CELL[0] / 2


def test_each_copy_has_a_pose_that_puts_its_points_where_they_are(server, shelf):
    camera = [2000, 2000, 1000, 600]
    with Client(server.address) as client:
        result = client.search(shelf[0], find_all=True, camera=camera, pairs=True)
    assert_each_copy_once([(one.object, one.object_outline) for one in result.objects], shelf[1])
    for one in result.objects:
        points, pose = np.array(one.object_points), np.array(one.camera_from_object)
        seen = points[:, 2:] @ pose[:3, :3].T + pose[:3, 3]
        offsets = seen[:, :2] / seen[:, 2:] * camera[:2] + camera[2:] - points[:, :2]
        assert np.median(np.abs(offsets)) < 3
        assert np.abs(points[:, :2] - np.mean(one.object_outline, axis=0)).max() < CELL[0] / 2


def test_a_client_that_offers_no_regions_gets_its_result_with_its_last_batch(server, known_photos):
    with Wire(server.address) as wire:
        result = wire.open(packed(known_photos[0], 500), l=True, e=True)
    assert [one["object"] for one in result["objects"]] == [known_photos[0].parent.name]


@pytest.mark.parametrize(
    ("is_last", "answer", "words"),
    [
        (True, {"b": [0, 0, 9, 9]}, "not of the region"),
        (True, {"b": [9, 0, 9, 9]}, "left, top, right"),
        (True, {"z": b"pixels"}, "did not ask"),
        (True, {"b": [0, 0, 9, 9], "f": bytes(RECORD * (MAX_FEATURES + 1))}, "2048 features"),
        (False, {"b": [0, 0, 9, 9]}, "after the last batch"),
    ],
)
def test_anything_but_the_region_that_was_asked_for_is_refused(server, is_last, answer, words):
    with Wire(server.address) as wire:
        assert ("region" in wire.open(d=SIZE, l=True, w=10**6, e=is_last)) == is_last
        assert words in wire.ask(t="b", n=1, **answer)["message"]
