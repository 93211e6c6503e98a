import json
import re
import socket
import subprocess
from contextlib import ExitStack, suppress

import httpx
import pytest

from bestfirst import Client
from tests.support.processes import COMMAND, bestfirst, environment, free_port, wait_for

NAMES = ("ingest", "quantizer", "geometry", "scorer")


def status_of(url):
    try:
        return httpx.get(url, trust_env=False).status_code
    except httpx.TransportError:
        return None


def has_ipv6():
    with suppress(OSError), socket.create_server(("::1", 0), family=socket.AF_INET6):
        return True
    return False


IPV6 = pytest.param("[::1]", marks=pytest.mark.skipif(not has_ipv6(), reason="no IPv6 here"))


@pytest.mark.parametrize("host", ["127.0.0.1", IPV6])
def test_services_start_in_any_order_and_report_on_themselves(
    host, sample_catalog, redis_url, known_photos, tmp_path
):
    port, ports = free_port(), {name: free_port() for name in NAMES}
    urls = {name: f"http://{host}:{ports[name]}" for name in NAMES}
    shared = {f"BESTFIRST_{name.upper()}_LINK": f"tcp://{host}:{free_port()}" for name in NAMES}
    shared |= {"BESTFIRST_CATALOG": sample_catalog, "BESTFIRST_REDIS": redis_url}
    shared |= {"BESTFIRST_HOST": host, "BESTFIRST_HEALTH_HOST": host}

    def start(name):
        variables = environment(BESTFIRST_PORT=port, BESTFIRST_HEALTH_PORT=ports[name], **shared)
        log = stack.enter_context((tmp_path / name).open("w"))
        process = subprocess.Popen([*COMMAND, "service", name], env=variables, stderr=log)
        stack.callback(lambda: (process.kill(), process.wait()))
        return process

    with ExitStack() as stack:
        processes = [start("ingest")]
        wait_for(lambda: status_of(urls["ingest"] + "/healthz") == 200)
        assert status_of(urls["ingest"] + "/readyz") == 503
        processes += map(start, ["scorer", "quantizer", "geometry"])
        wait_for(lambda: all(status_of(url + "/readyz") == 200 for url in urls.values()), 240)
        with Client(f"tcp://{host}:{port}") as client:
            result = client.search(known_photos[0])
        metrics = "".join(
            httpx.get(url + "/metrics", trust_env=False).text for url in urls.values()
        )
        for process in processes:
            process.terminate()
        assert [process.wait(60) for process in processes] == [0] * 4

    assert "bestfirst_ingest_queries_total 1.0" in metrics
    assert 'bestfirst_scorer_verdicts_total{verdict="match"} 1.0' in metrics
    for name in NAMES[1:]:
        (count,) = re.findall(rf"^bestfirst_{name}_batch_seconds_count (.*)$", metrics, re.M)
        assert float(count) >= result.sequence >= 1
    lines = map(json.loads, (tmp_path / "scorer").read_text().splitlines())
    (ended,) = (line for line in lines if line.get("query_id") == result.query_id)
    assert (ended["service"], ended["object"]) == ("scorer", result.object)


@pytest.mark.parametrize(
    ("variables", "cause"),
    [({"BESTFIRST_PORT": "many"}, "BESTFIRST_PORT"), ({"BESTFIRST_KEYS": "none"}, "keys create")],
)
def test_a_wrong_setting_is_named(variables, cause, tmp_path):
    run = bestfirst("service", "ingest", cwd=tmp_path, **variables)
    assert (run.returncode, len(run.stderr.splitlines())) == (1, 1)
    assert cause in run.stderr
