"""Each job through each interface, on photos that nothing was tuned on."""

import asyncio
import shutil
import subprocess
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx
from PIL import Image, ImageOps

from benchmarks.photo_sets import DATA, photos_in
from benchmarks.served import catalog_of, print_table
from benchmarks.streaming import milliseconds
from bestfirst import AsyncClient, Catalog, Client
from tests.support.processes import COMMAND, Server, environment, wait_for

ROUNDS = 5
SMALL, LARGE = (640, 640), (4000, 4000)
INTERFACES = ("`Catalog`", "`Client`", "`AsyncClient`", "HTTP", "The command")

Job = Callable[[], object] | None


@dataclass(frozen=True)
class Interfaces:
    folder: Path
    server: Server
    catalog: Catalog
    client: Client
    async_client: AsyncClient
    loop: asyncio.Runner
    http: httpx.Client

    def searches(self, photos: Sequence[Path], find_all: bool = False) -> list[Job]:
        flags = ["--multi-view"] * (len(photos) > 1) + ["--all"] * find_all
        return [
            lambda: self.catalog.search(photos, find_all=find_all),
            lambda: self.client.search(photos, find_all=find_all),
            lambda: self.loop.run(self.async_client.search(photos, find_all=find_all)),
            lambda: self._post("/v1/search", photos, find_all=find_all),
            lambda: _command("search", *photos, *flags, "--server", self.server.address),
        ]

    def additions(self, photos: Sequence[Path]) -> list[Job]:
        """Each removes the object again, or the next would skip its photos."""
        place = ("--catalog", self.folder)
        return [
            lambda: (self.catalog.add("new", photos), self.catalog.remove("new")),
            None,
            None,
            lambda: (
                self._post("/v1/objects", photos, id="new"),
                self.http.delete("/v1/objects/new").raise_for_status(),
            ),
            lambda: (
                _command("add", *photos, "--id", "new", *place),
                _command("remove", "new", *place),
            ),
        ]

    def listings(self) -> list[Job]:
        return [
            self.catalog.list,
            None,
            None,
            lambda: self.http.get("/v1/objects", params={"limit": 500}).raise_for_status(),
            lambda: _command("list", "--json", "--catalog", self.folder),
        ]

    def _post(self, path: str, photos: Sequence[Path], **fields: object) -> None:
        files = [("photo", (photo.name, photo.read_bytes())) for photo in photos]
        self.http.post(path, files=files, data=fields).raise_for_status()


def _command(*words: object) -> None:
    subprocess.run([*COMMAND, *map(str, words)], env=environment(), check=True, capture_output=True)


def resized(paths: Sequence[Path], size: tuple[int, int], folder: Path) -> list[Path]:
    copies = [folder / f"{size[0]}-{path.parent.name}-{path.name}" for path in paths]
    for path, copy in zip(paths, copies, strict=True):
        ImageOps.contain(Image.open(path), size).save(copy, quality=92)
    return copies


def medians(jobs: Sequence[Job]) -> list[str]:
    """The interfaces take turns, after one round to warm up."""
    rounds = [[job and milliseconds(job) for job in jobs] for _ in range(ROUNDS + 1)][1:]
    return [f"{median(times):.0f}" if times[0] else "" for times in zip(*rounds, strict=True)]


def compare(ways: Interfaces, scratch: Path) -> None:
    known, unknown = (photos_in(DATA / "strecha" / name) for name in ("fountain-P11", "entry-P10"))
    objects = ways.catalog.count()
    ways.catalog.add("fountain", known[::2])
    wait_for(lambda: ways.client.status().objects > objects)
    rows = [[f"List {objects + 1} objects", *medians(ways.listings())]]
    for label, size in (("640 px", SMALL), ("4,000 px", LARGE)):
        queries, others = (resized(some, size, scratch) for some in (known[3:6:2], unknown[:4]))
        jobs = {
            "Search": ways.searches(queries[:1]),
            "Search with two photos": ways.searches(queries),
            "Search with `--all`": ways.searches(queries[:1], find_all=True),
            "Search for a stranger": ways.searches(others[:1]),
            "Add and remove one photo": ways.additions(others[:1]),
            "Add and remove four views": ways.additions(others),
        }
        rows += [[f"{name}, {label}", *medians(each)] for name, each in jobs.items()]
    print_table(["Median ms", *INTERFACES], rows)


def main() -> None:
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory()))
        folder = shutil.copytree(catalog_of("covers", "stockholm"), scratch / "catalog")
        server = stack.enter_context(Server(folder))
        loop, async_client = stack.enter_context(asyncio.Runner()), AsyncClient(server.address)
        stack.callback(lambda: loop.run(async_client.close()))
        catalog, client = map(stack.enter_context, (Catalog(folder), Client(server.address)))
        http = stack.enter_context(httpx.Client(base_url=server.url, trust_env=False, timeout=60))
        compare(Interfaces(folder, server, catalog, client, async_client, loop, http), scratch)


if __name__ == "__main__":
    main()
