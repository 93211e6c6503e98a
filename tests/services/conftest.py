import pytest

from tests.support.tenants import serving_tenants


@pytest.fixture(scope="session")
def tenants(sample, redis_url, tmp_path_factory):
    """Use `changed_tenants` to change its catalog."""
    with serving_tenants(tmp_path_factory.mktemp("tenants"), sample, redis_url) as running:
        yield running


@pytest.fixture
def changed_tenants(tenants):
    yield tenants
    tenants.restore()
