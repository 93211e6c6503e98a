"""The manual's Kubernetes commands, against a real API server and its controllers."""

import json
import subprocess

import pytest

from tests.deployment.control_plane import control_plane
from tests.deployment.manifests import DOCKER
from tests.support.examples import examples
from tests.support.processes import wait_for

pytestmark = pytest.mark.cluster


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kubernetes")
    (folder / "docker").symlink_to(DOCKER)
    (folder / "production").mkdir()
    ((_, overlay),) = examples("deployment.md", "yaml")
    (folder / "production/kustomization.yaml").write_text(overlay)
    with control_plane(folder) as variables:

        def run(script, input=None):
            options = {"cwd": folder, "env": variables, "capture_output": True, "text": True}
            return subprocess.run(["bash", "-eo", "pipefail", "-c", script], input=input, **options)

        assert run("kubectl create ns traefik; kubectl create ns monitoring").returncode == 0
        for _, script in examples("deployment.md", "sh"):
            if "kubectl" in script:
                ended = run(script)
                assert ended.returncode == 0, ended.stderr
                assert "Warning" not in ended.stderr
        yield run


def objects(shell, kind):
    return json.loads(shell(f"kubectl -n bestfirst get {kind} -o json").stdout)["items"]


def test_the_restricted_level_admits_two_pods_of_each_kind(shell):
    # The level is enforced when a Pod is made. A Deployment that breaks it only gets a warning.
    def selected():
        return [budget["status"]["expectedPods"] for budget in objects(shell, "pdb")]

    wait_for(lambda: selected() == [2, 2], pause=1)
    specs = [pod["spec"] for pod in objects(shell, "pods")]
    assert len(specs) == 4
    images = {one["image"] for s in specs for one in s["containers"] + s.get("initContainers", [])}
    assert images == {"registry.example.org/bestfirst:0.1.0"}


def test_the_namespace_would_refuse_a_pod_that_is_less_confined(shell):
    pod = wait_for(lambda: objects(shell, "pods"), pause=1)[0]
    pod["metadata"] = {"name": "less-confined"}
    del pod["spec"]["securityContext"]["seccompProfile"]
    ended = shell("kubectl -n bestfirst create -f -", json.dumps(pod))
    assert 'is forbidden: violates PodSecurity "restricted' in ended.stderr


def test_the_secrets_hold_what_the_pods_read_and_no_clients_key(shell):
    secrets = {one["metadata"]["name"]: set(one["data"]) for one in objects(shell, "secrets")}
    assert secrets == {
        "bestfirst-stores": {"catalog", "redis"},
        "bestfirst-keys": {"server.json", "admin.allowed", "phone.allowed"},
    }


def test_a_browser_is_kept_on_one_gateway(shell):
    (service,) = [one for one in objects(shell, "services") if "gateway" in one["metadata"]["name"]]
    annotations = service["metadata"]["annotations"]
    assert annotations["traefik.ingress.kubernetes.io/service.sticky.cookie"] == "true"
    assert annotations["haproxy.org/cookie-persistence"]
    assert service["spec"]["sessionAffinity"] == "ClientIP"
