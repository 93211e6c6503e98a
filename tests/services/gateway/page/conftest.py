import pytest

from bestfirst import Catalog
from tests.support.imports import close_imports
from tests.support.pages import curating
from tests.support.pictures import write_pictures


@pytest.fixture
def catalog(emptied):
    with Catalog(emptied.catalog) as opened:
        yield opened


@pytest.fixture
def photos(tmp_path):
    folder = write_pictures(tmp_path / "vase", {f"{name}.jpg": ord(name) for name in "abc"})
    return sorted(folder.iterdir())


@pytest.fixture
def vase(catalog, photos, settle):
    """The one object, as it is before the test."""
    catalog.add("vase", photos, metadata={"title": "Vase", "room": 4}, tags=["hall"])
    settle()
    return catalog.get("vase")


@pytest.fixture
def page(browser, emptied, admin):
    """Signed in, and not at any view yet."""
    with curating(browser, emptied.url, emptied.token) as opened:
        yield opened
    close_imports(admin)
