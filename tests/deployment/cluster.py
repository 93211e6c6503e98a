"""The Kubernetes manifests' pods as processes, with HAProxy in the place of their Service."""

import shutil
import signal
import subprocess
from contextlib import contextmanager

from tests.deployment.hosts import Host
from tests.deployment.manifests import pod_container, pod_template, specs_of
from tests.support.processes import free_port, is_listening, wait_for

_HAPROXY = """
defaults
  mode tcp
  timeout connect 2s
  timeout client 1h
  timeout server 1h
listen bestfirst
  bind 127.0.0.1:{port}
  balance roundrobin
  option redispatch 1
  option httpchk GET /readyz
  timeout check 10s
  default-server check inter 200ms fall 1 rise 1
"""


class Pod(Host):
    def __init__(self, image, deployment, stores, keys):
        super().__init__(image)
        spec = pod_template(deployment)["spec"]
        self._specs = specs_of(spec)
        self._main = spec["containers"][0]
        self._secrets = {"bestfirst-stores": stores}
        # The Secret holds no client's key file.
        shutil.copytree(keys, self.folder / "keys", ignore=shutil.ignore_patterns("*.key"))

    @property
    def port(self):
        return self.ports[self._main["ports"][0]["containerPort"]]

    @property
    def health_port(self):
        return self.ports[self._main["readinessProbe"]["httpGet"]["port"]]

    def create(self):
        self.processes.clear()
        for spec in self._specs:
            self.start(pod_container(spec, self._secrets))

    def is_ready(self):
        return self.passes(self._main["readinessProbe"])

    def is_alive(self):
        return all(self.passes(spec["livenessProbe"]) for spec in self._specs)

    def begin_deleting(self):
        self.processes[self._main["name"]].send_signal(signal.SIGTERM)

    def finish_deleting(self):
        """As the kubelet does: the sidecars go after the main container, the last one first."""
        main = self.processes[self._main["name"]].wait()
        return [main, *(self.stop(spec["name"]) for spec in reversed(self._specs[:-1]))]


@contextmanager
def haproxy(pods, folder):
    """Yields its port."""
    port = free_port()
    servers = [f"  server p{p.port} 127.0.0.1:{p.port} port {p.health_port}\n" for p in pods]
    with running_haproxy(_HAPROXY.format(port=port) + "".join(servers), port, folder):
        yield port


@contextmanager
def running_haproxy(settings, port, folder):
    (config := folder / "haproxy.cfg").write_text(settings)
    process = subprocess.Popen(["haproxy", "-q", "-db", "-n", "256", "-f", config])
    try:
        wait_for(lambda: process.poll() is not None or is_listening(port))
        assert process.poll() is None
        yield
    finally:
        process.kill()
        process.wait()
