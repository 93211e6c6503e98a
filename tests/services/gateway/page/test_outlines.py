"""Adjusting a photo's outline in the editor. The photos are 200 by 150 pixels."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.services.gateway.page.test_editor import open_first, refused_save, save
from tests.support.pages import curating, press

BOX = ((20, 20), (180, 20), (180, 130), (20, 130))


@pytest.fixture
def outlined(catalog, vase):
    catalog.set_outline("vase", "b.jpg", BOX)
    return catalog.get("vase")


def open_board(page, name="b.jpg"):
    editor = open_first(page)
    press(editor, f"Outline of {name}")
    expect(handle(editor, "Corner 1")).to_be_focused()
    return editor


def handle(editor, name):
    return editor.get_by_role("button", name=name, exact=True)


def on_screen(editor, x, y):
    box = editor.locator(".board").bounding_box()
    return box["x"] + box["width"] * x / 200, box["y"] + box["height"] * y / 150


def drag(editor, start, end):
    mouse = editor.page.mouse
    mouse.move(*on_screen(editor, *start))
    mouse.down()
    mouse.move(*on_screen(editor, *end), steps=3)
    mouse.up()


def assert_saved(editor, catalog, corners, name="b.jpg"):
    save(editor)
    assert catalog.outline("vase", name).by_hand
    assert np.allclose(catalog.outline("vase", name).corners, corners, atol=1)


def test_a_mouse_drags_and_adds_corners_within_the_photo(page, catalog, vase):
    editor = open_board(page, "a.jpg")
    expect(editor.locator(".views polygon").first).to_have_attribute(
        "points", "0,0 200,0 200,150 0,150"
    )
    drag(editor, (0, 0), (40, 30))
    drag(editor, (200, 150), (230, 120))
    drag(editor, (200, 60), (150, 60))
    drag(editor, (0, 150), (50, 100))
    press(editor, "Undo")
    assert_saved(editor, catalog, [(40, 30), (200, 0), (150, 60), (200, 120), (0, 150)], "a.jpg")
    assert [view.outline for view in catalog.get("vase").views[1:]] == [None, None]


def test_a_keyboard_moves_adds_and_removes_corners(page, catalog, outlined):
    editor = open_board(page)
    keys = ["Shift+ArrowRight", "Tab", "Enter", "Shift+ArrowUp", "Tab", "Tab", "Delete"]
    for key in [*keys, *["ArrowLeft"] * 4]:
        page.keyboard.press(key)
    assert_saved(editor, catalog, [(25, 20), (102.5, 15), (178, 130), (20, 130)])


def test_a_finger_drags_adds_and_removes_corners(browser, emptied, catalog, outlined):
    phone = {"viewport": {"width": 380, "height": 700}, "has_touch": True, "is_mobile": True}
    with curating(browser, emptied.url, emptied.token, **phone) as page:
        editor, screen = open_board(page), page.context.new_cdp_session(page)
        handle(editor, "Add a corner after corner 1").tap()
        expect(editor.locator(".corner")).to_have_count(5)
        for kind, y in [("touchStart", 20), ("touchMove", 40), ("touchMove", 60), ("touchEnd", 0)]:
            points = [dict(zip("xy", on_screen(editor, 100, y), strict=True))] if y else []
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        handle(editor, "Corner 4").tap()
        handle(editor, "Remove the corner").tap()
        assert_saved(editor, catalog, [(20, 20), (100, 60), (180, 20), (20, 130)])


def test_looking_changes_nothing_and_a_reset_is_saved(page, catalog, vase, outlined):
    editor = open_board(page, "a.jpg")
    handle(editor, "Corner 2").click()
    save(editor)
    assert catalog.get("vase") == outlined
    press(open_board(page), "Back to automatic")
    expect(editor.get_by_role("status")).to_contain_text("Automatic")
    save(editor)
    assert catalog.get("vase") == vase


def test_a_crossed_outline_and_another_persons_are_told(page, catalog, outlined):
    editor = open_board(page)
    drag(editor, (20, 20), (195, 75))
    refused_save(editor, "The outline of b.jpg crosses itself")
    assert catalog.get("vase") == outlined
    press(editor, "Make it a rectangle")
    catalog.set_outline("vase", "b.jpg", BOX[:3])
    refused_save(editor, "someone else has changed the outline of b.jpg")
    assert_saved(editor, catalog, [(20, 20), (195, 20), (195, 130), (20, 130)])
