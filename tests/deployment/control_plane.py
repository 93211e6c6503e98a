"""A real Kubernetes control plane on loopback. With no node, Pods are made but never run."""

import json
import os
import secrets
import shutil
import subprocess
from contextlib import ExitStack, contextmanager

import pytest

from tests.deployment.redis_cluster import make_certificate
from tests.support.processes import free_port, is_listening, wait_for

_PROGRAMS = ["etcd", "kube-apiserver", "kube-controller-manager", "kubectl"]


@contextmanager
def control_plane(folder):
    """Yields the environment in which `kubectl` is its admin."""
    if not all(map(shutil.which, _PROGRAMS)):
        pytest.skip(f"one of {', '.join(_PROGRAMS)} is not installed")
    port, etcd_port, token = free_port(), free_port(), secrets.token_hex()
    etcd, certificate = f"http://127.0.0.1:{etcd_port}", make_certificate(folder)
    (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(certificate)}
    config = {
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (folder / "config").write_text(json.dumps(config))
    variables = {"PATH": os.environ["PATH"], "HOME": folder, "KUBECONFIG": folder / "config"}

    def start(program, **options):
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        process = subprocess.Popen([program, *flags], cwd=folder, env=variables)
        stack.callback(process.wait)
        stack.callback(process.kill)
        return process

    def is_ready():
        assert server.poll() is None
        command = ["kubectl", "get", "--raw", "/readyz"]
        return subprocess.run(command, env=variables, capture_output=True).returncode == 0

    with ExitStack() as stack:
        peer = f"http://127.0.0.1:{free_port()}"
        start("etcd", listen_client_urls=etcd, advertise_client_urls=etcd, listen_peer_urls=peer)
        wait_for(lambda: is_listening(etcd_port))
        server = start(
            "kube-apiserver",
            etcd_servers=etcd,
            bind_address="127.0.0.1",
            advertise_address="127.0.0.1",
            endpoint_reconciler_type="none",  # the others refuse a loopback address
            secure_port=port,
            tls_cert_file=certificate,
            tls_private_key_file=certificate,
            token_auth_file="tokens.csv",
            service_account_issuer="test",
            service_account_key_file=certificate,
            service_account_signing_key_file=certificate,
            service_cluster_ip_range="10.96.0.0/24",
        )
        wait_for(is_ready, 120, pause=1)
        start(
            "kube-controller-manager",
            kubeconfig="config",
            controllers="serviceaccount,deployment,replicaset,disruption,horizontalpodautoscaling",
            leader_elect="false",
            secure_port=0,
        )
        yield variables
