"""What the manifests promise, and what running them as processes cannot show."""

import os
from pathlib import Path
from unittest.mock import patch

import pytest

from bestfirst_proto.limits import MAX_QUERY_SECONDS
from bestfirst_services.gateway.exposure import check_exposure
from bestfirst_services.keyring import Keyring
from bestfirst_services.settings import PREFIX, Settings
from tests.deployment.manifests import (
    compose_container,
    compose_services,
    instruction,
    kubernetes_objects,
    pod_container,
    pod_template,
    specs_of,
)

pytestmark = pytest.mark.cluster

DEPLOYMENTS = ["bestfirst-chain", "bestfirst-gateway"]


def published(services):
    ports = [port for service in services.values() for port in service.get("ports", [])]
    return {port["target"]: f"{port['host_ip']}:{port['published']}" for port in ports}


def service_containers():
    """Of Compose, then of Kubernetes."""
    secrets = {"bestfirst-stores": {"catalog": "postgresql://", "redis": "redis://"}}
    specs = [spec for name in DEPLOYMENTS for spec in specs_of(pod_template(name)["spec"])]
    containers = [compose_container(*item) for item in compose_services().items()]
    containers += [pod_container(spec, secrets) for spec in specs]
    return [container for container in containers if "service" in container.command]


def test_compose_publishes_two_ports_on_loopback():
    assert published(compose_services()) == {7400: "127.0.0.1:7400", 7480: "127.0.0.1:7480"}


def test_publishing_the_encrypted_port_leaves_plain_http_on_loopback():
    services = compose_services(BESTFIRST_PUBLISH="0.0.0.0", BESTFIRST_PORT=9000)
    assert published(services) == {7400: "0.0.0.0:9000", 7480: "127.0.0.1:7480"}


def test_compose_confines_and_restarts_its_containers():
    for name, service in compose_services().items():
        assert (service["user"], service["read_only"]) == (instruction("USER"), True)
        assert name in ("keys", "cli") or service["restart"] == "unless-stopped"


def test_every_variable_is_a_setting_and_each_door_may_face_the_network(tmp_path):
    containers, keys = service_containers(), Keyring.ensure(tmp_path).folder
    assert len(containers) == 10
    for container in containers:
        names = {n.removeprefix(PREFIX).lower() for n in container.environment if PREFIX in n}
        assert names <= set(Settings.model_fields)
        with patch.dict(os.environ, container.environment, clear=True):
            settings = Settings.load()
        if container.name in ("ingest", "gateway"):
            assert (settings.host, settings.keys) == ("0.0.0.0", Path("/keys"))
        if container.name == "gateway":
            assert check_exposure(settings.model_copy(update={"keys": keys}))


@pytest.mark.parametrize("name", DEPLOYMENTS)
def test_a_pod_has_time_to_drain_and_only_its_sidecars_to_stop_after(name):
    pod = pod_template(name)["spec"]
    (main,) = pod["containers"]
    pause = main["lifecycle"]["preStop"]["sleep"]["seconds"]
    assert pod["terminationGracePeriodSeconds"] > pause + MAX_QUERY_SECONDS
    assert all(sidecar["restartPolicy"] == "Always" for sidecar in pod.get("initContainers", []))
    assert pod["enableServiceLinks"] is False


@pytest.mark.parametrize("name", DEPLOYMENTS)
def test_each_deployment_has_its_service_budget_and_autoscaler(name):
    template = pod_template(name)
    labels, specs = template["metadata"]["labels"].items(), specs_of(template["spec"])
    services = [service["spec"] for service in kubernetes_objects("Service").values()]
    (service,) = [spec for spec in services if spec["selector"].items() <= labels]
    assert service["ports"][0]["targetPort"] == specs[-1]["ports"][0]["name"]
    budget = kubernetes_objects("PodDisruptionBudget")[name]["spec"]
    assert budget["selector"]["matchLabels"].items() == labels
    scaler = kubernetes_objects("HorizontalPodAutoscaler")[name]["spec"]
    assert scaler["scaleTargetRef"]["name"] == name
    watched = {
        m.get("containerResource", {}).get("container", "gateway") for m in scaler["metrics"]
    }
    assert watched == {spec["name"] for spec in specs}


def test_the_network_policy_opens_only_the_encrypted_port_to_all():
    policy = kubernetes_objects("NetworkPolicy")["bestfirst"]["spec"]
    for name in DEPLOYMENTS:
        labels = pod_template(name)["metadata"]["labels"]
        assert policy["podSelector"]["matchLabels"].items() <= labels.items()
    assert [rule["ports"] for rule in policy["ingress"] if "from" not in rule] == [[{"port": 7400}]]
