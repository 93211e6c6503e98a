import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from bestfirst_cli.samples.dataset import write_sample
from tests.support.processes import Server, bestfirst
from tests.support.redis_servers import any_redis

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.register_profile("long", deadline=None, max_examples=20_000, database=None)
settings.load_profile("quick")

REAL_PHOTOS = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def real_photos():
    if not REAL_PHOTOS.is_dir():
        pytest.skip("the evaluation photos are not in ../shared/data")
    return REAL_PHOTOS


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """A rendered set of six objects. Don't change it."""
    folder = tmp_path_factory.mktemp("sample")
    write_sample(folder, objects=6, seed=1)
    return folder


@pytest.fixture(scope="session")
def known_photos(sample):
    """Query photos, each in a folder that is named after its object."""
    return sorted(sample.glob("queries/*/*.jpg"))


@pytest.fixture(scope="session")
def stranger(sample):
    return min(sample.glob("strangers/*.jpg"))


@pytest.fixture(scope="session")
def sample_catalog(sample, tmp_path_factory):
    """The sample's objects as a catalog. Copy it to change it."""
    folder = tmp_path_factory.mktemp("catalog") / "sample"
    added = bestfirst("add", sample / "catalog", "--catalog", folder)
    assert added.returncode == 0, added.stderr
    return folder


@pytest.fixture(scope="session")
def redis_url():
    with any_redis() as url:
        yield url


@pytest.fixture(scope="session")
def server(sample_catalog, redis_url, tmp_path_factory):
    """One server for all tests that leave it as they found it, on a copy of the sample catalog."""
    catalog = shutil.copytree(sample_catalog, tmp_path_factory.mktemp("served") / "catalog")
    with Server(catalog, "--redis", redis_url) as running:
        running.catalog = catalog
        yield running
