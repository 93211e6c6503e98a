import shutil
import subprocess

import pytest

from tests.deployment.manifests import copy_source, instruction


@pytest.fixture(scope="session")
def image(tmp_path_factory):
    """What the Dockerfile builds in /opt/bestfirst, from the files that it would be given."""
    folder = tmp_path_factory.mktemp("image")
    source, prefix = copy_source(folder / "source"), folder / "prefix"
    assert instruction("COPY") == "--from=build /opt/bestfirst /opt/bestfirst"
    subprocess.run([source / "docker/install.sh", prefix], check=True)
    shutil.rmtree(source)
    return prefix
