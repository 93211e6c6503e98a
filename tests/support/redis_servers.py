"""A real Redis: in a container where a Docker engine answers, else the local binary."""

import subprocess
import tempfile
from contextlib import contextmanager

import docker

from bestfirst_cli.supervisor import find_redis
from tests.support.processes import free_port, is_listening, wait_for


def docker_answers():
    try:
        return docker.from_env(timeout=3).ping()
    except docker.errors.DockerException, OSError:
        return False


@contextmanager
def local_redis(*settings, port=None, program=None):
    """Yields the port of a `redis-server` started with these extra arguments."""
    port = port or free_port()
    with tempfile.TemporaryDirectory() as folder:
        program = program or find_redis()
        command = [program, "--bind", "127.0.0.1", "--port", port, "--save", "", *settings]
        process = subprocess.Popen(list(map(str, command)), cwd=folder, stdout=subprocess.DEVNULL)
        try:
            wait_for(lambda: is_listening(port))
            yield port
        finally:
            process.kill()
            process.wait()


@contextmanager
def any_redis():
    """Yields its URL."""
    if not docker_answers():
        with local_redis() as port:
            yield f"redis://127.0.0.1:{port}"
        return
    from testcontainers.community.redis import RedisContainer

    with RedisContainer("redis:7.0-alpine") as container:
        yield f"redis://{container.get_container_host_ip()}:{container.get_exposed_port(6379)}"
