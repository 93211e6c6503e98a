from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from bestfirst import Catalog, RequestError
from bestfirst_cli.samples.scene import Camera, photograph
from tests.support.scenes import BOX, POSTER, camera_at, photo_of, thing

FACE = thing(POSTER).faces[0]
WIDTH = float(FACE.corners[1, 0] - FACE.corners[0, 0])
SEEN_FROM = Camera.orbiting(25, -15, 1.9, 10)


@pytest.fixture(scope="module")
def catalog(tmp_path_factory):
    with Catalog(tmp_path_factory.mktemp("posed")) as catalog:
        catalog.add("poster", FACE.texture, width=WIDTH)
        catalog.add("box", [photo_of(thing(BOX).faces, camera_at(yaw)) for yaw in (0, 20, 40)])
        yield catalog


def degrees(rotation):
    return np.degrees(Rotation.from_matrix(rotation).magnitude())


def assert_true_pose(result, unit=1):
    pose = np.array(result.camera_from_object)
    assert degrees(pose[:3, :3] @ SEEN_FROM.camera_from_world.T) < 1.5
    assert np.allclose(pose[:3, 3] * unit, (0, 0, 1.9), atol=0.03)


def test_a_flat_object_is_posed_in_metres_with_a_tight_outline(catalog):
    photo = photo_of([FACE], SEEN_FROM)
    early, result = catalog.search(photo), catalog.search(photo, pose=True, pairs=True)
    assert_true_pose(result)
    assert (result.unit, result.component, result.camera[0]) == ("metre", None, 640)
    assert 0 < result.reprojection_error < 3
    assert np.abs(result.outline - SEEN_FROM.project(FACE.corners)).max() < 4
    points = np.array(result.object_points)
    assert np.median(np.abs(SEEN_FROM.project(points[:, 2:]) - points[:, :2])) < 1.5
    assert early.camera_from_object is None
    assert early.bytes_sent < result.bytes_sent


@pytest.mark.parametrize(
    ("stated", "unit"), [(f"{WIDTH:.4f}".replace(".", ","), 1), ("n/a", WIDTH)]
)
def test_the_width_is_a_field_that_a_spreadsheet_can_fill(stated, unit, tmp_path):
    with Catalog(tmp_path) as catalog:
        catalog.add("poster", FACE.texture, metadata={"width_m": stated})
        result = catalog.search(photo_of([FACE], SEEN_FROM), pose=True)
        with pytest.raises(RequestError, match="width"):
            catalog.add("poster", FACE.texture, width=-1)
    assert_true_pose(result, unit)
    assert result.unit == ("metre" if unit == 1 else "width")


def test_a_calibration_undoes_distortion(catalog):
    matrix, distortion = np.array([[700, 0, 300], [0, 690, 250], [0, 0, 1.0]]), [-0.4, 0.1, 0, 0]
    grid = np.indices((640, 480), float).T.reshape(-1, 1, 2)
    rays = cv2.undistortPoints(grid, matrix, np.array(distortion)).reshape(480, 640, 2)
    where = (640 * rays + (319.5, 239.5)).astype(np.float32)
    straight = photograph([FACE], SEEN_FROM, np.random.default_rng(0))
    bent = cv2.remap(straight, where[..., 0], where[..., 1], cv2.INTER_LINEAR)
    result = catalog.search(bent, camera=[700, 690, 300, 250, *distortion])
    assert_true_pose(result)
    assert result.reprojection_error < catalog.search(bent, pose=True).reprojection_error


def test_a_mirrored_photo_gives_the_real_cameras_pose(catalog):
    photo = photo_of([FACE], SEEN_FROM)
    result = catalog.search(replace(photo, pixels=photo.pixels[:, ::-1].copy()), pose=True)
    assert result.mirrored
    assert_true_pose(result)
    flipped = SEEN_FROM.project(FACE.corners) * (-1, 1) + (640, 0)
    assert np.abs(result.outline - flipped).max() < 6


def test_a_solid_object_is_posed_in_the_frame_of_its_first_photo(catalog):
    first, camera = camera_at(0), Camera.orbiting(30, 26, 2.1, 8)
    result = catalog.search(photo_of(thing(BOX).faces, camera), pose=True, pairs=True)
    assert (result.object, result.component, result.unit) == ("box", 0, "width")
    pose = np.array(result.camera_from_object)
    assert degrees(pose[:3, :3] @ first.camera_from_world @ camera.camera_from_world.T) < 1.5
    # With a focal length of one width, the first camera stands one unit before the origin.
    step = np.linalg.inv(pose)[:3, 3] - (0, 0, -1)
    true_step = first.camera_from_world @ (camera.centre - first.centre)
    assert np.allclose(
        step / np.linalg.norm(step), true_step / np.linalg.norm(true_step), atol=0.03
    )
    assert 1.4 < np.linalg.norm(true_step) / np.linalg.norm(step) < 1.85


def test_a_stranger_has_no_pose(catalog, stranger):
    result = catalog.search(stranger, pose=True)
    assert (result.verdict, result.camera_from_object) == ("no_match", None)


@pytest.mark.parametrize(
    "camera", ["", "640,640", "a,b,c,d", "nan,640,320,240", "4.2,4.2,320,240", "3e3,3e3,2e3,1500"]
)
def test_a_camera_that_cannot_be_the_photos_is_refused(camera, catalog):
    with pytest.raises(RequestError, match="camera"):
        catalog.search(np.zeros((480, 640), np.uint8), camera=camera)
