from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.register_profile("long", deadline=None, max_examples=20_000, database=None)
settings.load_profile("quick")

REAL_PHOTOS = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def real_photos():
    if not REAL_PHOTOS.is_dir():
        pytest.skip("the evaluation photos are not in ../shared/data")
    return REAL_PHOTOS
