import shutil
import subprocess

import pytest

from tests.deployment.manifests import DOCKER, ROOT, instruction


@pytest.fixture(scope="session")
def image(tmp_path_factory):
    """What the Dockerfile builds in /opt/bestfirst, from the files that it would be given."""
    folder = tmp_path_factory.mktemp("image")
    source, prefix = folder / "source", folder / "prefix"
    rules = (DOCKER / "Dockerfile.dockerignore").read_text().splitlines()
    for name in [rule[1:] for rule in rules if rule.startswith("!")]:
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        if (ROOT / name).is_dir():
            shutil.copytree(
                ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__")
            )
        else:
            shutil.copy(ROOT / name, source / name)
    assert instruction("COPY") == "--from=build /opt/bestfirst /opt/bestfirst"
    subprocess.run([source / "docker/install.sh", prefix], check=True)
    shutil.rmtree(source)
    return prefix
