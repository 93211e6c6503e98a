"""Outlines that are set by hand."""

import json

import cv2
import numpy as np
import pytest
from PIL import Image

from bestfirst import Catalog, LimitError, NotFoundError, RequestError, View
from bestfirst_common.catalog.cropped_views import CroppedPicture, in_whole_photo
from bestfirst_common.catalog.database import change_of
from bestfirst_common.catalog.directory import Directory
from bestfirst_common.catalog.edits import Edit
from bestfirst_common.catalog.outlines import check_outline
from bestfirst_common.catalog.records import decode_model, read_record
from bestfirst_common.imaging.cropping import Crop
from bestfirst_common.imaging.patches import mapped
from bestfirst_common.imaging.stored_photo import encode_jpeg
from bestfirst_common.importing.gathering import gather
from bestfirst_common.scoring.verdict import Detection
from bestfirst_common.sfm.object_model import uncropped
from bestfirst_proto.errors import ConflictError
from tests.common.sfm.test_outline import CORNERS, placed
from tests.support.catalogs import contents
from tests.support.pictures import picture
from tests.support.scenes import BOX, camera_at, photo_of, thing

WALL, OTHER_WALL = picture(2, (640, 480)), picture(3, (640, 480))
FRAME = ((0, 0), (640, 0), (640, 480), (0, 480))
VIEW = View("front.png", "", (640, 480), None, "normal")


@pytest.fixture
def file(tmp_path):
    Image.fromarray(placed(WALL)).save(tmp_path / "front.png")
    return tmp_path / "front.png"


@pytest.fixture
def catalog(tmp_path, file):
    with Catalog(tmp_path / "catalog") as opened:
        opened.add("box", file)
        assert opened.set_outline("box", "front.png", CORNERS).warnings == []
        yield opened


def model_of(folder):
    return contents(folder)["box"][2]


def test_the_wall_is_no_longer_the_object(catalog):
    moved = placed(OTHER_WALL, 300, 120)
    outlined = catalog.search(WALL)
    assert outlined.verdict == "no_match"
    result = catalog.search(moved, early_stop=False)
    assert result.object == "box"
    assert np.allclose(result.object_outline, np.add(CORNERS, (100, 30)), atol=4)
    [found] = catalog.search(moved, find_all=True).objects
    assert np.allclose(found.object_outline, result.object_outline, atol=12)
    catalog.set_outline("box", 0, None)
    assert outlined.confidence < 0.1 < 0.5 < catalog.search(WALL).confidence


def test_a_result_still_refers_to_the_whole_photo(catalog):
    turn = cv2.Rodrigues(np.array([0.2, 0.4, 0.1]))[0]
    camera, shift = np.array([[600, 0, 320], [0, 600, 240], [0, 0, 1]]), [0.05, 0, 0.7]
    object_from_view = np.array([[1, 0, -320], [0, 1, -240], [0, 0, 640]])
    truth = camera @ np.column_stack([turn[:, :2], shift]) @ object_from_view
    photo = cv2.warpPerspective(placed(OTHER_WALL), truth, (640, 480))
    catalog.set_outline("box", 0, [(200, 150), (400, 150), (400, 390), (200, 390)])
    options = {"camera": (600, 600, 320, 240), "pose": True, "pairs": True, "early_stop": False}
    result = catalog.search(photo, **options)
    pose, pairs = np.array(result.camera_from_object), np.array(result.pairs)
    assert np.allclose(pose[:3], np.column_stack([turn, shift]), atol=0.02)
    assert np.allclose(result.outline, mapped(truth, np.float64(FRAME)), atol=15)
    assert np.median(np.abs(mapped(truth, pairs[:, 2:]) - pairs[:, :2])) < 1.5
    assert np.allclose(mapped(np.array(result.query_from_view), pairs[:, 2:]), pairs[:, :2], atol=8)


def test_a_solid_object_keeps_its_pose(tmp_path):
    photos = [photo_of(thing(BOX).faces, camera_at(yaw)) for yaw in (0, 20, 40)]
    with Catalog(tmp_path) as catalog:
        catalog.add("box", photos[:2])
        before = np.array(catalog.search(photos[2], pose=True).camera_from_object)
        catalog.set_outline("box", 0, [(20, 10), (520, 10), (520, 420), (20, 420)])
        result = catalog.search(photos[2], pose=True)
    assert result.component == 0
    assert np.allclose(result.camera_from_object, before, atol=0.05)


def test_a_plain_margin_within_a_loose_outline_is_not_compared():
    crop = Crop(((100, 40), (540, 40), (540, 440), (100, 440)), (640, 480))
    seen = CroppedPicture.of(encode_jpeg(placed(np.full_like(WALL, 255))), 160, crop)
    assert np.allclose(440 * np.array(seen.box), (100 + 50j, 340 + 350j), atol=8)
    assert (seen.pixels[..., 3] > 0).mean() == pytest.approx(240 * 300 / (440 * 400), abs=0.03)


def test_no_corner_of_the_whole_photo_lies_behind_the_camera():
    crop = Crop(((500, 200), (600, 200), (600, 300), (500, 300)), (640, 480))
    slanted = np.array([[1, 0, 0], [0, 1, 0], [0.5, 0, 1]])
    steep = Detection(1, 9.0, 0.9, 0, 0, slanted, False, "flat", None)
    fit = in_whole_photo(steep, crop).query_from_view
    assert (np.divide(FRAME, 640) @ fit[2, :2] + fit[2, 2] > 0).all()
    assert np.allclose(mapped(fit, np.array([[550, 250]]) / 640), 0.4)


def test_a_search_under_way_keeps_the_outline_that_it_began_with(catalog):
    with catalog.database.reading() as connection:
        key, change = read_record(connection, "box").key, change_of(connection)
    catalog.set_outline("box", 0, None)
    assert Directory(catalog.database).describe(key, change).crops[0].corners == tuple(CORNERS)


def test_all_the_features_go_to_the_object_and_a_reset_loses_nothing(catalog, file, tmp_path):
    with Catalog(tmp_path / "plain") as plain:
        plain.add("box", file)
    whole = decode_model(model_of(tmp_path / "plain"))
    cropped = decode_model(model_of(tmp_path / "catalog"))
    assert np.allclose(cropped.extents, [(0.8, 1)])
    points = 640 * uncropped(cropped, [catalog.get("box").views[0].crop()]).keypoints[:, :2]
    assert (points >= CORNERS[0]).all() and (points <= CORNERS[2]).all()
    assert len(points) > 0.9 * len(whole.keypoints)
    assert vars(catalog.outline("box")) == {
        "corners": tuple(CORNERS),
        "by_hand": True,
        "automatic": FRAME,
    }
    catalog.set_outline("box", 0, None)
    assert contents(tmp_path / "catalog") == contents(tmp_path / "plain")
    assert catalog.outline("box").corners == FRAME


def test_a_notch_is_left_out_of_a_large_photo(tmp_path):
    notched = [(0, 0), (600, 0), (600, 600), (1280, 600), (1280, 960), (0, 960)]
    with Catalog(tmp_path) as catalog:
        catalog.add("box", cv2.resize(WALL, (1280, 960)))
        catalog.set_outline("box", 0, notched)
        assert np.allclose(2 * np.array(catalog.search(WALL).object_outline), notched, atol=12)
    x, y = 1280 * decode_model(model_of(tmp_path)).keypoints[:, :2].T
    assert not ((x > 600) & (y < 600)).any() and (x > 600).any() and (y < 600).any()


def test_two_objects_can_share_a_photo(catalog, file):
    catalog.add("left", file)
    assert catalog.set_outline("left", 0, [(0, 0), (190, 0), (190, 480), (0, 480)]).warnings == []
    assert catalog.audit() == []


def test_an_outline_around_nothing_gets_a_warning(tmp_path):
    with Catalog(tmp_path) as catalog:
        catalog.add("box", placed(np.full_like(WALL, 200)))
        [warning] = catalog.set_outline("box", 0, [(0, 0), (150, 0), (0, 150)]).warnings
        assert "widen its outline" in warning
        assert np.allclose(catalog.outline("box").automatic, CORNERS, atol=8)


def test_it_outlasts_other_changes(catalog, file):
    catalog.add("box", [file, placed(OTHER_WALL)])
    catalog.add("box", file.rename(file.with_name("renamed.png")), detail="high", focal_35mm=50)
    catalog.edit("box", tags=["hall"])
    assert [view.outline for view in catalog.get("box").views] == [tuple(CORNERS), None]
    assert catalog.search(WALL).verdict == "no_match"


@pytest.mark.parametrize("replace", [False, True])
def test_it_follows_a_photo_that_is_cropped_and_turned(catalog, file, replace):
    Image.fromarray(np.rot90(placed(WALL)[120:, 100:])).save(file)
    assert catalog.add("box", file, replace=replace).warnings == []
    expected = [(0, 200), (0, 440), (270, 200), (270, 440)]
    corners = sorted(catalog.get("box").views[0].outline, key=lambda xy: (xy[0] > 99, xy[1]))
    assert np.allclose(corners, expected, atol=2)


def test_another_picture_starts_without_it_and_says_so(catalog, file):
    Image.fromarray(OTHER_WALL).save(file)
    [warning] = catalog.add("box", file, replace=True).warnings
    assert "front.png of box has changed, and lost the outline" in warning
    assert not catalog.outline("box").by_hand


def imported(folder, catalog):
    gathered = gather([folder])
    assert gathered.errors == []
    [outcome] = catalog.add_many(gathered.entries)
    return outcome


def test_an_export_brings_it_back_and_overwrites_no_other(catalog, tmp_path):
    catalog.export(out := tmp_path / "out")
    with Catalog(tmp_path / "copy") as copy:
        assert imported(out, copy).warnings == []
    assert contents(tmp_path / "copy") == contents(tmp_path / "catalog")
    for before, after in [(None, tuple(CORNERS)), (FRAME, FRAME)]:
        catalog.set_outline("box", 0, before)
        imported(out, catalog)
        assert catalog.outline("box").corners == after


def test_an_export_that_was_changed_does_not_lose_it_silently(catalog, tmp_path):
    catalog.export(out := tmp_path / "out")
    Image.fromarray(OTHER_WALL).save(out / "box" / "front.jpg")
    with Catalog(tmp_path / "copy") as copy:
        assert "lost the outline" in imported(out, copy).warnings[0]
    manifest = json.loads((path := out / "box" / "bestfirst.json").read_text())
    manifest["files"]["front.jpg"]["outline"][0] = [-5, 0]
    path.write_text(json.dumps(manifest))
    assert "outside the photo" in str(gather([out]).errors[0])


def test_a_refused_edit_changes_nothing(catalog):
    before = catalog.get("box")
    digest = before.views[0].digest
    for error, edit in [
        (RequestError, {"outlines": {digest: CORNERS[:2]}}),
        (NotFoundError, {"outlines": {"0" * 64: CORNERS}}),
        (ConflictError, {"outlines": {digest: FRAME}, "expected_outlines": {digest: None}}),
    ]:
        with pytest.raises(error):
            catalog.editor.edit(Edit("box", fields={"title": "New"}, **edit))
        assert catalog.get("box") == before
    again = Edit("box", outlines={digest: CORNERS}, expected_outlines={digest: None})
    assert catalog.editor.edit(again).status == "unchanged"


def test_corners_are_kept_clockwise_and_once():
    closed = np.array([CORNERS[0], *CORNERS[::-1]], np.float32) + 0.01
    kept = check_outline(closed, VIEW)
    assert kept == tuple(CORNERS) == check_outline(kept, VIEW)


def circle(count):
    return [(320 + 200 * np.cos(a), 240 + 200 * np.sin(a)) for a in np.arange(count) * 6.28 / count]


@pytest.mark.parametrize(
    ("corners", "words"),
    [
        ("0,0 9,0 9,9", "list of corners"),
        ([1, 2, 3, 4, 5, 6], "list of corners"),
        ([(0, 0), (300, 0), (300,)], "list of corners"),
        ([(0, 0), (300, 0), (np.nan, 200)], "list of corners"),
        ([(0, 0), (300, 0), (10**400, 200)], "list of corners"),
        ([(0, 0), (300, 0), (300, 0)], "at least 3"),
        ([(0, 0), (300, 0), (300, 481)], r"\[300, 481\], outside the photo's 640 by 480"),
        ([(0, 0), (600, 0), (0, 400), (300, 400)], "crosses itself"),
        (CORNERS * 2, "crosses itself"),
        ([(0, 0), (200, 200), (400, 400)], "less than 1%"),
        ([(0.1, 0.1), (0.9, 0.1), (0.9, 0.9)], "less than 1% of the photo's 640 by 480 pixels"),
    ],
)
def test_a_bad_polygon_is_refused_with_the_cause(corners, words):
    with pytest.raises(RequestError, match=f"The outline of front.png .*{words}"):
        check_outline(corners, VIEW)


def test_the_most_corners():
    assert len(check_outline(circle(64), VIEW)) == 64
    with pytest.raises(LimitError, match="65 corners, and 64 is the most"):
        check_outline(circle(65), VIEW)
