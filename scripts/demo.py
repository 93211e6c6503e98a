"""`make demo`: build a sample catalog, and stream some queries through the services.

In a terminal, the server then runs on until Ctrl-C, for its page.
"""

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
def serving() -> Iterator[tuple[subprocess.Popen[str], str, str]]:
    """Yields the server, its address and its page."""
    port, http_port = two_free_ports()
    command = echo("serve", "--catalog", CATALOG, "--port", port, "--http-port", http_port)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            if not (server.stdout and (ready := server.stdout.readline())):
                sys.exit(1)
            print(ready, end="")
            yield server, f"tcp://127.0.0.1:{port}", f"http://127.0.0.1:{http_port}"
        except KeyboardInterrupt:  # it has had the signal too, and a second would cut it short
            server.wait()
        finally:
            server.terminate()
            server.communicate()


def search(*where: object) -> None:
    known = [min(folder.iterdir()) for folder in sorted((SAMPLE / "queries").iterdir())[:3]]
    run("search", *known, min((SAMPLE / "strangers").iterdir()), *where)
    print(f"""
That was three objects from the catalog, and one that is not in it. With your own photos:

  . .venv/bin/activate
  bestfirst add MY-PHOTOS --catalog {CATALOG}    # a folder or a photo for each object
  bestfirst serve --catalog {CATALOG}""")


def main() -> None:
    if not SAMPLE.exists():
        run("sample", SAMPLE)
    run("add", SAMPLE / "catalog", "--catalog", CATALOG)
    try:
        find_redis()
    except UnavailableError as error:
        print(f"\n{error}\nThe demo goes on in one process, without the services or the page.")
        search("--catalog", CATALOG)
        return
    with serving() as (server, address, page):
        search("--server", address)
        if sys.stdin.isatty() and sys.stdout.isatty():
            print(f"\nOpen {page} and drop in a photo from {SAMPLE}/queries.")
            print(f"The visitors' guide is at {page}/guide. Ctrl-C ends the demo.", flush=True)
            sys.exit(server.wait())


if __name__ == "__main__":
    main()
