"""Outages and forks. Each program has a process of its own, since a fault may hang all of it."""

import subprocess
import sys

import zmq

from bestfirst import Catalog
from bestfirst.connection import Server
from bestfirst.query import Call
from tests.support.postgres import location, postgres_server  # noqa: F401
from tests.support.processes import free_port, wait_for


def run(program, *arguments):
    command = [sys.executable, "-W", "ignore", "-c", program, *map(str, arguments)]
    return subprocess.check_output(command, text=True, timeout=120).split()


LONG_OUTAGE = """
import os, sys, time, zmq
from bestfirst import Client, connection

# Attempts to connect come a hundred times as often, and half as many events fill a monitor.
connection._context(os.getpid()).setsockopt(zmq.RECONNECT_IVL, 1)
connection._context(os.getpid()).setsockopt(zmq.RCVHWM, 1)
idle = Client(sys.argv[1])
time.sleep(3)
print(Client(sys.argv[2], timeout=20).status().ready, flush=True)
os._exit(0)
"""


def test_a_client_without_its_server_blocks_no_other(server):
    assert run(LONG_OUTAGE, f"tcp://127.0.0.1:{free_port()}", server.address) == ["True"]


def test_a_name_is_tried_over_ipv4_and_ipv6_in_turn():
    with Server(f"tcp://localhost:{free_port()}", None).borrow(Call("s", "status")) as connection:
        families = [connection.socket.get(zmq.IPV6)]
        for _ in range(2):
            socket = connection.socket
            wait_for(lambda old=socket: connection.events() is None or connection.socket is not old)
            families.append(connection.socket.get(zmq.IPV6))
    assert families == [0, 1, 0]


FORKED_CLIENT = """
import asyncio, os, sys
from bestfirst import AsyncClient, Client, QueryFeatures

client, other = Client(sys.argv[1], timeout=20), AsyncClient(sys.argv[1], timeout=20)
photo = QueryFeatures.of(sys.argv[2])

def search():
    print(client.search(photo).object, asyncio.run(other.search(photo)).object, flush=True)

search()
unfinished = client.stream(photo, early_stop=False)
next(unfinished)
if not os.fork():
    search()
    unfinished.close()
    client.close()
    sys.exit()
assert not os.wait()[1]
print(list(unfinished)[-1].object, flush=True)
search()
"""


def test_a_client_serves_a_forked_child_and_its_parent(server, known_photos):
    found = run(FORKED_CLIENT, server.address, known_photos[0])
    assert found == [known_photos[0].parent.name] * 7


FORKED_CATALOG = """
import os, signal, sys
from bestfirst import Catalog

location, photo, *views = sys.argv[1:]
catalog = Catalog(location)
catalog.add("parent", views[:2])
catalog.search(photo)
has_closed, closing = os.pipe()
if not os.fork():
    signal.alarm(100)
    os.close(closing)
    os.read(has_closed, 1)
    catalog.add("child", views[2:])
    print(catalog.search(photo).object, flush=True)
    os._exit(0)
catalog.close()
os.close(closing)
assert not os.wait()[1]
"""


def test_a_forked_child_searches_a_catalog_and_loses_no_change(location, sample):  # noqa: F811
    first, second, *_ = sorted((sample / "catalog").iterdir())
    views = [*sorted(first.glob("*.jpg"))[:2], *second.glob("*.jpg")]
    photo = sample / "queries" / second.name / "1.jpg"
    assert run(FORKED_CATALOG, location, photo, *views) == ["child"]
    with Catalog(location) as catalog:
        assert [one.id for one in catalog.list()] == ["child", "parent"]
