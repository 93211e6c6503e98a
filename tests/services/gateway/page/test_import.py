import re

from PIL import Image
from playwright.sync_api import expect

from tests.support.pages import choose, curating, drop, expect_pictures, press, show
from tests.support.pictures import write_pictures
from tests.support.processes import wait_for
from tests.support.workbooks import write_xlsx

MARKUP = "<img src=x onerror=alert(1)>"


def section(page, title):
    return page.locator("#import-outcomes details", has=page.locator("summary", has_text=title))


def test_a_dropped_folder_is_shown_before_it_is_loaded(page, catalog, vase, tmp_path):
    folder = write_pictures(
        tmp_path / "museum", {"007_front.jpg": 1, "007_back.jpg": 2, "x.jpg": 3}
    )
    Image.new("RGB", (200, 150), "grey").save(folder / "008.png")
    (folder / "009.jpg").write_bytes(b"Not a photo")
    rows = [["Id", "Title"], [(7, "000"), MARKUP], [(8, "000")], [(9, "000")], ["vase", "Jug"]]
    write_xlsx(folder / "titles.xlsx", Objects=rows)
    show(page, "catalog")
    drop(page, "#shelf", folder)
    status = page.locator("#import-status")
    expect(status).to_contain_text("2 objects to add, 1 to change, 1 refused")
    expect(section(page, "To be added").locator("li").first).to_contain_text(f"007 {MARKUP}")
    expect(section(page, "Photos without rows")).to_contain_text("museum/x.jpg")
    assert catalog.list() == [vase]

    page.get_by_label("Tag them all").fill("new")
    page.get_by_label("Tag them all").press("Enter")
    press(page, "Import")
    expect(status).to_contain_text("2 objects added, 1 changed, 1 refused")
    expect(page.locator("#import-outcomes .is-error")).to_contain_text("museum/009.jpg")
    warnings = page.locator("#import-outcomes .is-warning")
    expect(warnings).to_contain_text(["008.png of 008", "“title” of vase, which was “Vase”"])
    expect_pictures(page, "#import-outcomes .is-warning")
    press(page, "See the catalog")
    expect(page.locator("#shelf button")).to_contain_text(
        [f"007{MARKUP}2 photos · new", "008", "Jug"]
    )


def test_a_workbook_is_chosen_afterwards_and_its_fault_is_cured_in_place(page, catalog, tmp_path):
    folder = write_pictures(tmp_path / "photos", {"a.jpg": 1})
    sheet = write_xlsx(
        tmp_path / "t.xlsx", Old=[["id"], ["a"]], New=[["id", "title"], ["a", "New"]]
    )
    show(page, "import")
    with page.expect_file_chooser() as chooser:
        press(page, "Choose a folder")
    chooser.value.set_files(folder)
    expect(page.locator("#import-status")).to_contain_text("1 object to add")
    choose(page, "Choose a spreadsheet", sheet)
    expect(page.locator("#import-error")).to_contain_text("--worksheet")
    page.get_by_label("Worksheet").fill("new")
    page.get_by_label("Worksheet").press("Enter")
    press(page, "Import")
    expect(page.locator("#import-status")).to_contain_text("1 object added")
    assert catalog.get("a").metadata == {"title": "New"}


def test_loose_photos_carry_on_after_a_cut_upload_and_a_closed_tab(
    browser, page, emptied, admin, catalog, tmp_path
):
    folder = write_pictures(tmp_path / "in", {f"{seed:03}.jpg": seed for seed in range(100)})
    with curating(browser, emptied.url, emptied.token) as first:
        first.route("**/files?*099.jpg", lambda _: None)
        show(first, "import")
        drop(first, ".dropzone", *sorted(folder.iterdir()))
        expect(first.locator("#import-status")).to_contain_text(re.compile("Uploaded [1-9]"))
    with curating(browser, emptied.url, emptied.token) as second:
        sent = []
        second.on("request", lambda one: one.method == "PUT" and sent.append(one.url))
        show(second, "import")
        expect(second.locator("#imports")).to_contain_text("of 100 files not uploaded")
        drop(second, ".dropzone", *folder.iterdir())
        expect(second.locator("#import-status")).to_contain_text("100 objects to add")
        assert 0 < "".join(sent).count("path=") < 100
        with second.expect_response("**/runs"):
            press(second, "Import")
    assert catalog.count() < 100
    wait_for(lambda: admin.get("/v1/imports").json()[0]["state"] == "finished", 200)
    show(page, "import")
    press(page, "Open 000.jpg and more")
    expect(page.locator("#import-status")).to_contain_text("100 objects added")
    assert catalog.count() == 100
