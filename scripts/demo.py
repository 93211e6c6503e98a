"""`make demo`: build a sample catalog, stream some queries through the services, and stop."""

import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bestfirst_cli.supervisor import find_redis
from bestfirst_proto.errors import UnavailableError

COMMAND = [sys.executable, "-m", "bestfirst_cli"]
SAMPLE, CATALOG = Path(".demo/sample"), Path(".demo/catalog")


def echo(*arguments: object) -> list[str]:
    print("\n$ bestfirst", *arguments, flush=True)
    return [*COMMAND, *map(str, arguments)]


def run(*arguments: object) -> None:
    if status := subprocess.call(echo(*arguments)):
        sys.exit(status)


def two_free_ports() -> tuple[int, int]:
    anywhere = ("127.0.0.1", 0)
    with socket.create_server(anywhere) as one, socket.create_server(anywhere) as other:
        return one.getsockname()[1], other.getsockname()[1]


@contextmanager
def somewhere_to_search() -> Iterator[list[object]]:
    """Yields the options of `search`: a server's if there is a Redis, else the catalog's."""
    try:
        find_redis()
    except UnavailableError as error:
        print(f"\n{error}\nThe demo goes on in one process, without the services.")
        yield ["--catalog", CATALOG]
        return
    port, http_port = two_free_ports()
    command = echo("serve", "--catalog", CATALOG, "--port", port, "--http-port", http_port)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            if not (server.stdout and (ready := server.stdout.readline())):
                sys.exit(1)
            print(ready, end="")
            yield ["--server", f"tcp://127.0.0.1:{port}"]
        finally:
            server.terminate()
            server.communicate()


def main() -> None:
    if not SAMPLE.exists():
        run("sample", SAMPLE)
    run("add", SAMPLE / "catalog", "--catalog", CATALOG)
    known = [min(folder.iterdir()) for folder in sorted((SAMPLE / "queries").iterdir())[:3]]
    with somewhere_to_search() as where:
        run("search", *known, min((SAMPLE / "strangers").iterdir()), *where)
    print(f"""
That was three objects from the catalog, and one that is not in it. Next:

  . .venv/bin/activate
  bestfirst add MY-PHOTOS --catalog {CATALOG}    # a folder or a photo for each object
  bestfirst serve --catalog {CATALOG}
  bestfirst watch                                    # in another terminal

While `serve` runs, open http://127.0.0.1:7480 and drop in a photo from {SAMPLE}/queries.""")


if __name__ == "__main__":
    main()
