import json
import secrets
import select
import socket
import ssl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Event

from prometheus_client.parser import text_string_to_metric_families

from tests.support.examples import examples
from tests.support.gateways import browser_of, events, lone_gateway, refused, search
from tests.support.processes import bestfirst, free_port, is_listening, wait_for


def test_metrics_cover_every_service(http, server, known_photos):
    search(http, known_photos[0])
    names = [family.name for family in text_string_to_metric_families(http.get("/metrics").text)]
    services = {name.split("_")[1] for name in names}
    assert services >= {"gateway", "ingest", "quantizer", "geometry", "scorer"}
    assert 'requests_total{route="search",status="200"}' in http.get("/metrics").text
    assert server.url in server.output


def test_serve_starts_nothing_if_its_http_port_is_taken(server, tmp_path):
    ports = ["--port", free_port(), "--http-port", server.http_port]
    run = bestfirst("serve", *ports, cwd=tmp_path)
    assert (run.returncode, len(run.stderr.splitlines())) == (1, 1)
    assert "--http-port" in run.stderr
    assert not any(tmp_path.iterdir())


def test_a_gateway_with_nothing_behind_it_is_alive_and_not_ready(known_photos, tmp_path):
    nowhere, health_port = f"tcp://127.0.0.1:{free_port()}", free_port()
    with (
        lone_gateway(server=nowhere, catalog=tmp_path, health_port=health_port) as gateway,
        browser_of(f"http://127.0.0.1:{gateway.port}") as http,
        ThreadPoolExecutor() as pool,
    ):
        wait_for(lambda: is_listening(health_port))
        private = f"http://127.0.0.1:{health_port}"
        paths = ["/healthz", f"{private}/healthz", "/readyz", f"{private}/readyz"]
        probes = pool.map(http.get, paths)
        assert refused(search(http, known_photos[0])) == (503, "unavailable")
        assert [probe.status_code for probe in probes] == [200, 200, 503, 503]


IMPATIENT = """
from bestfirst_cli.main import main
from bestfirst_services.gateway import limits

limits.HEADER_SECONDS = 2
main()
"""


def test_a_connection_that_makes_no_whole_request_is_closed(server, known_photos):
    request = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n"
    with (
        lone_gateway([sys.executable, "-c", IMPATIENT], server=server.address) as gateway,
        browser_of(f"http://127.0.0.1:{gateway.port}") as http,
        events(http, "/v1/queries/outlasting/events") as stream,
        ThreadPoolExecutor(4) as pool,
    ):
        openings = [
            (b"", b""),
            (request + b"Endless: ", b"x"),
            (request + b"\r\n" + request + b"Endless: ", b"x"),
            (request + b"Content-Length: 1000000\r\n\r\n", b"x"),  # answered without its body
        ]
        heard = pool.map(lambda one: _trickle_until_closed(gateway.port, *one), openings)
        assert [text.count(b"200 OK") for text in heard] == [0, 0, 1, 1]
        result = search(http, known_photos[0], query_id="outlasting").json()
        assert list(stream)[-1][1]["object"] == result["object"] == known_photos[0].parent.name


def _trickle_until_closed(port, opening, drop):
    """What the server sent meanwhile."""
    heard = bytearray()

    def is_closed():
        if not select.select([connection], [], [], 0)[0]:
            connection.sendall(drop)
            return False
        heard.extend(data := connection.recv(4096))
        return not data

    with socket.create_connection(("127.0.0.1", port)) as connection, suppress(ConnectionError):
        connection.sendall(opening)
        wait_for(is_closed)
    return heard


def test_over_tls_only_keys_come_in_and_sigterm_finishes_a_search(stocked, known_photos, tmp_path):
    blocks = examples("recipes/museum.md", "sh")
    [making] = [code for _, code in blocks if code.startswith("openssl")]
    subprocess.run(["sh", "-c", making], cwd=tmp_path, check=True, capture_output=True)
    trust = ssl.create_default_context(cafile=tmp_path / "cert.pem")
    settings = {
        "server": stocked.address,
        "catalog": stocked.catalog,
        "keys": stocked.keyring.folder,
    }
    files = {"tls_cert": tmp_path / "cert.pem", "tls_key": tmp_path / "key.pem"}
    with lone_gateway(**settings, **files) as gateway:
        url = f"https://127.0.0.1:{gateway.port}"
        with browser_of(url, verify=trust) as stranger:
            paths = ["/v1/events", "/v1/status", "/v1/thumbnails/x", "/v1/queries/x/events"]
            answers = [search(stranger, known_photos[0]), *map(stranger.get, paths)]
            assert {refused(answer) for answer in answers} == {(401, "unauthorized")}
            wait_for(lambda: stranger.get("/readyz").is_success)
        listed = bestfirst(
            "list", "--catalog", url, "--key", stocked.admin_key, SSL_CERT_FILE=files["tls_cert"]
        )
        assert known_photos[0].parent.name in listed.stdout
        with browser_of(url, stocked.token, verify=trust) as http:
            result = _search_through_sigterm(http, gateway, known_photos[0])
        assert result["object"] == known_photos[0].parent.name
        assert gateway.wait() == 0
        assert {json.loads(line)["level"] for line in gateway.stderr} == {"info"}


def _search_through_sigterm(http, gateway, photo):
    boundary, is_stopping = secrets.token_hex(), Event()

    def body():
        yield f"--{boundary}\r\n".encode()
        yield b'Content-Disposition: form-data; name="photo"; filename="a"\r\n\r\n'
        is_stopping.wait()
        yield photo.read_bytes() + f"\r\n--{boundary}--\r\n".encode()

    headers = {"Content-Type": f"multipart/form-data; boundary={boundary}"}
    with ThreadPoolExecutor() as pool, events(http, "/v1/events") as feed:
        answer = pool.submit(http.post, "/v1/search", content=body(), headers=headers)
        try:
            wait_for(lambda: "bestfirst_gateway_held_bytes 0.0" not in http.get("/metrics").text)
            gateway.terminate()
            list(feed)
        finally:
            is_stopping.set()
        return answer.result().json()
