import asyncio

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from bestfirst import AsyncClient, Catalog, RequestError
from bestfirst_cli.samples.scene import Camera
from tests.support.scenes import BOX, POSTER, camera_at, photo_of, thing

FACE = thing(POSTER).faces[0]


@pytest.fixture(scope="module")
def catalog(tmp_path_factory):
    with Catalog(tmp_path_factory.mktemp("tracked")) as catalog:
        catalog.add("poster", FACE.texture)
        catalog.add("box", [photo_of(thing(BOX).faces, camera_at(yaw)) for yaw in (0, 20, 40)])
        yield catalog


def sweep(start, end, count=20):
    return [Camera.orbiting(*at) for at in np.linspace(start, end, count)]


def degrees_off(change, rotation):
    between = np.array(change.camera_from_object)[:3, :3] @ rotation.T
    return np.degrees(Rotation.from_matrix(between).magnitude())


def test_one_search_gives_every_frame_its_outline_and_pose(catalog):
    cameras = sweep((-25, 10, 2.1, 0), (20, -10, 1.8, 20))
    changes = list(catalog.scan([photo_of([FACE], one) for one in cameras], track=True))
    assert [(one.frame, one.changed) for one in changes] == [(n, n == 0) for n in range(20)]
    assert len({one.query_id for one in changes}) == 1
    for change, camera in zip(changes, cameras, strict=True):
        assert np.abs(change.outline - camera.project(FACE.corners)).max() < 6
        assert degrees_off(change, camera.camera_from_world) < 2
        assert change.pairs is None


def test_a_solid_objects_pose_follows_too(catalog):
    cameras = sweep((15, 22, 1.9, 0), (30, 26, 2, 8), 12)
    changes = catalog.scan([photo_of(thing(BOX).faces, one) for one in cameras], track=True)
    for change, camera in zip(changes, cameras, strict=True):
        assert degrees_off(change, camera.camera_from_world @ camera_at(0).camera_from_world.T) < 2


def test_an_object_that_has_grown_is_searched_again_once_a_second_at_most(catalog):
    frames = [photo_of([FACE], one) for one in sweep((10, 0, 3, 0), (10, 0, 1.3, 0))]
    changes = list(catalog.scan(frames, track=True, fps=10))
    assert all(one.outline for one in changes)
    assert len({one.query_id for one in changes}) == 2
    assert sum(one.changed for one in changes) == 1


def test_a_lost_object_has_no_outline_and_the_next_one_is_found(catalog):
    poster, box = photo_of([FACE], camera_at(0)), photo_of(thing(BOX).faces, camera_at(10))
    blank = np.full((480, 640), 128, np.uint8)
    changes = list(catalog.scan([poster] * 3 + [blank] * 15 + [box] * 4, track=True, fps=10))
    news = [(one.left, one.object) for one in changes if one.changed]
    assert news == [(None, "poster"), ("poster", None), (None, "box")]
    assert not any(one.outline or one.camera_from_object for one in changes[3:18])
    assert changes[-1].outline


def test_a_cut_to_another_object_does_not_carry_the_outline_over(catalog):
    poster, box = photo_of([FACE], camera_at(0)), photo_of(thing(BOX).faces, camera_at(10))
    changes = list(catalog.scan([poster] * 3 + [box] * 8, track=True, fps=10))
    assert {one.object for one in changes[3:] if one.outline} == {"box"}


def test_only_one_object_is_followed(catalog):
    with pytest.raises(RequestError, match="one object"):
        next(catalog.scan([], track=True, find_all=True))


def test_an_asynchronous_scan_tracks_through_a_server(server, known_photos):
    async def scan():
        async with AsyncClient(server.address) as client:
            return [one async for one in client.scan([known_photos[0]] * 3, track=True)]

    first, _, last = asyncio.run(scan())
    assert (first.query_id, last.frame) == (last.query_id, 2)
    assert np.allclose(first.outline, last.outline, atol=0.5)
    assert np.allclose(first.camera_from_object, last.camera_from_object, atol=0.03)
