"""The files in docker/, as their own tools read them."""

import json
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import yaml

from tests.support.processes import environment

ROOT = Path(__file__).parents[2]
DOCKER = ROOT / "docker"


@dataclass(frozen=True)
class Container:
    name: str
    command: list[str]
    environment: dict[str, str]
    mounts: dict[str, str]
    """The volume at each path."""


def instruction(name):
    """What follows the Dockerfile's last instruction of that name."""
    text = (DOCKER / "Dockerfile").read_text().replace("\\\n", " ")
    return re.findall(rf"^{name} (.*)", text, re.MULTILINE)[-1]


def copy_source(folder, *more):
    """Copies there the files that the image's builder is given, and those that `more` names."""
    rules = (DOCKER / "Dockerfile.dockerignore").read_text().splitlines()
    ignore = shutil.ignore_patterns("__pycache__", "node_modules", ".env")
    options = {"symlinks": True, "ignore": ignore, "dirs_exist_ok": True}
    for name in [*(rule[1:] for rule in rules if rule.startswith("!")), *more]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, folder / name, **options)
        else:
            shutil.copy(ROOT / name, folder / name)
    return folder


def _in_our_image(name, arguments, variables, mounts):
    own = dict(word.split("=", 1) for word in shlex.split(instruction("ENV")))
    command = [*json.loads(instruction("ENTRYPOINT")), *arguments]
    return Container(name, command, own | variables, mounts)


def compose_services(**variables):
    command = ["docker-compose", "--profile", "cli", "config", "--format", "json"]
    output = subprocess.check_output(command, cwd=DOCKER, env=environment(**variables))
    return json.loads(output)["services"]


def compose_container(name, service):
    mounts = {volume["target"]: volume["source"] for volume in service["volumes"]}
    mounts |= dict.fromkeys(service["tmpfs"], f"{name}-tmpfs")
    arguments, variables = service["command"] or [], service.get("environment", {})
    if service["image"].startswith("bestfirst:"):
        return _in_our_image(name, arguments, variables, mounts)
    return Container(name, arguments, variables, mounts)


@cache
def kubernetes_objects(kind):
    """By name."""
    built = subprocess.check_output(["kustomize", "build", DOCKER / "kubernetes"])
    return {
        one["metadata"]["name"]: one for one in yaml.safe_load_all(built) if one["kind"] == kind
    }


def pod_template(deployment):
    return kubernetes_objects("Deployment")[deployment]["spec"]["template"]


def specs_of(pod):
    """Its containers, in the order in which the kubelet starts them."""
    return [*pod.get("initContainers", []), *pod["containers"]]


def pod_container(spec, secrets):
    variables = {}
    for source in spec["envFrom"]:
        variables |= kubernetes_objects("ConfigMap")[source["configMapRef"]["name"]]["data"]
    for variable in spec["env"]:
        secret = variable.get("valueFrom", {}).get("secretKeyRef")
        value = secrets[secret["name"]][secret["key"]] if secret else variable["value"]
        variables[variable["name"]] = value
    mounts = {mount["mountPath"]: mount["name"] for mount in spec["volumeMounts"]}
    return _in_our_image(spec["name"], spec["args"], variables, mounts)
