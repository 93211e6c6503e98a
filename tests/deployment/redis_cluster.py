"""A real Redis Cluster on loopback, and a certificate for TLS."""

import subprocess
from contextlib import ExitStack, contextmanager
from itertools import combinations

import psutil
import redis

from tests.support.processes import free_port, wait_for
from tests.support.redis_servers import local_redis

PASSWORD, QUOTED_PASSWORD = "p@ss/word", "p%40ss%2Fword"
SLOTS = 16_384


def make_certificate(folder):
    """One PEM file with a key and a certificate for 127.0.0.1, which is its own authority."""
    pem = folder / "redis.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=redis"
    more = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", pem, "-out", pem]
    subprocess.run([*request.split(), *more], check=True, capture_output=True)
    return pem


class Node:
    """One Redis with a password. With a certificate, its `url` uses TLS."""

    def __init__(self, stack, *settings, certificate=None):
        settings += ("--requirepass", PASSWORD, "--masterauth", PASSWORD)
        self.port = free_port()
        if certificate:
            tls_port = free_port()
            settings += ("--tls-port", tls_port, "--tls-auth-clients", "no")
            settings += ("--tls-cluster", "yes", "--tls-replication", "yes")
            for part in ("cert", "key", "ca-cert"):
                settings += (f"--tls-{part}-file", certificate)
            address = f"127.0.0.1:{tls_port}?ssl_ca_certs={certificate}"
            self.url = f"rediss://:{QUOTED_PASSWORD}@{address}"
        else:
            self.url = f"redis://:{QUOTED_PASSWORD}@127.0.0.1:{self.port}"
        stack.enter_context(local_redis(*settings, port=self.port))
        self.client = stack.enter_context(redis.Redis("127.0.0.1", self.port, password=PASSWORD))
        self.process = psutil.Process(self.client.info()["process_id"])

    def cluster(self, *words):
        return self.client.execute_command("CLUSTER", *words)


@contextmanager
def redis_cluster(*, certificate=None, standbys=0, patience_ms=3000):
    """Yields three primaries, followed by `standbys` replicas of the first."""
    with ExitStack() as stack:
        settings = ["--cluster-enabled", "yes", "--cluster-node-timeout", patience_ms]
        settings += ["--repl-diskless-sync-delay", 0, "--repl-ping-replica-period", 1]
        buses = [free_port() for _ in range(3 + standbys)]
        nodes = [
            Node(stack, *settings, "--cluster-port", bus, certificate=certificate) for bus in buses
        ]
        for number, node in enumerate(nodes[:3]):
            node.cluster("SET-CONFIG-EPOCH", number + 1)
            node.cluster("ADDSLOTSRANGE", SLOTS * number // 3, SLOTS * (number + 1) // 3 - 1)
        for (node, _), (other, bus) in combinations(zip(nodes, buses, strict=True), 2):
            node.cluster("MEET", "127.0.0.1", other.port, bus)
        wait_for(lambda: all(b"cluster_state:ok" in node.cluster("INFO") for node in nodes))
        for standby in nodes[3:]:
            standby.cluster("REPLICATE", nodes[0].cluster("MYID"))
        wait_for(lambda: all(len(min(n.cluster("SLOTS"))) == 3 + standbys for n in nodes))
        yield nodes
