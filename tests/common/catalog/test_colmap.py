import numpy as np
from scipy.spatial.transform import Rotation

from bestfirst import Catalog
from bestfirst_common.importing.gathering import gather
from tests.support.scenes import BOX, camera_at, photo_of, thing


def rows(file):
    return [line.split() for line in file.read_text().splitlines()]


def test_an_export_has_points_and_cameras_in_the_frame_of_the_poses(tmp_path):
    photos = [photo_of(thing(BOX).faces, camera_at(yaw)) for yaw in (0, 20, 40)]
    with Catalog(tmp_path / "catalog") as catalog:
        catalog.add("box", photos, width=0.5)
        catalog.export(tmp_path / "out")
        found = np.array(catalog.search(photos[2], pose=True).camera_from_object)
    folder = tmp_path / "out" / "box" / "sparse" / "0"
    points = {row[0]: np.array(row[1:4], float) for row in rows(folder / "points3D.txt")}
    images, poses = rows(folder / "images.txt"), []
    for lens, image, seen in zip(
        rows(folder / "cameras.txt"), images[::2], images[1::2], strict=True
    ):
        assert (tmp_path / "out" / "box" / image[9]).is_file()
        rotation = Rotation.from_quat(np.roll(np.array(image[1:5], float), -1)).as_matrix()
        poses.append(np.column_stack([rotation, np.array(image[5:8], float)]))
        local = np.array([[*points[id], 1] for id in seen[2::3]]) @ poses[-1].T
        projected = float(lens[4]) * local[:, :2] / local[:, 2:] + np.array(lens[5:], float)
        assert np.median(np.abs(projected - np.array(seen, float).reshape(-1, 3)[:, :2])) < 1
    assert np.allclose(poses[0], np.column_stack([np.eye(3), (0, 0, 0.5)]), atol=1e-3)
    assert np.allclose(poses[2], found[:3], atol=0.02)
    assert len(np.loadtxt(folder / "points.ply", skiprows=10)) == len(points) > 100
    gathered = gather([tmp_path / "out"])
    assert (gathered.passed_over, gathered.entries[0].metadata) == (0, {"width_m": 0.5})
