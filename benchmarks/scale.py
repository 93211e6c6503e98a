"""Time, recall and memory from 1,000 to 100,000 objects, through `bestfirst serve`.

Other sizes may be given as arguments. The largest takes about 15 minutes, 7 GB of memory and
15 GB of disk, and 15 more CPU minutes the first time.
"""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from matplotlib.figure import Figure

from benchmarks import photo_sets
from benchmarks.large_catalogs import named_synthetic, real_models, write_catalog
from benchmarks.photo_sets import SETS
from benchmarks.served import cpu_seconds, print_table
from benchmarks.streaming import WHOLE_2KB
from benchmarks.trials import received
from bestfirst import Catalog, Client
from bestfirst_cli.evaluation.memory_catalog import Indexed
from bestfirst_common.catalog import schema
from bestfirst_common.catalog.database import Database
from bestfirst_common.indexing.live_index import LiveIndex
from bestfirst_common.indexing.vocabulary import keep_trained
from tests.support.processes import COMMAND, Server, wait_for

SIZES = (1000, 10_000, 100_000)
STAGES = ("ingest", "quantizer", "geometry", "scorer", "redis")
ADDS = 15
PLOT = photo_sets.ROOT / "docs" / "img" / "scale.svg"

QUERY_MS, MEMORY_MB = "Whole 2 KB query, median ms", "Memory, MB"


@dataclass
class Site:
    """One catalog, and what has been measured on it."""

    size: int
    folder: Path
    views: int
    figures: dict[str, float] = field(default_factory=dict)
    server: Server = field(init=False)
    client: Client = field(init=False)

    @contextmanager
    def timing(self, name: str) -> Iterator[None]:
        wall, cpu = time.perf_counter(), time.process_time()
        yield
        print(f"{name}, {self.size:,} objects: done", file=sys.stderr)
        self.figures[f"{name}, s"] = time.perf_counter() - wall
        self.figures[f"{name}, CPU s"] = time.process_time() - cpu

    def resident_bytes(self, *others: int) -> int:
        """The summed PSS of the server's processes and some more."""
        total = 0
        for pid in (
            self.server.process.pid,
            *(p.pid for p in self.server.children().values()),
            *others,
        ):
            with suppress(psutil.Error):
                total += psutil.Process(pid).memory_full_info().pss
        return total


def labelled() -> list[photo_sets.Query]:
    return [query for name in SETS for query in photo_sets.queries(name)]


def compare_distractors() -> None:
    """Synthetic objects must be as much in the way as real ones, or the rest flatters us."""
    real, distractors = real_models(), photo_sets.models("distractors")
    synthetic = dict(named_synthetic(len(distractors)))
    rows = []
    for name, extra in (("none", {}), ("700 real", distractors), ("700 synthetic", synthetic)):
        catalog, row = Indexed.of(real | extra), [name]
        for size in (300, 512, 1024, 2048):
            found = [
                (q, catalog.search(q.ready(), max_bytes=size, early_stop=False)) for q in labelled()
            ]
            row.append(f"{mean(outcome.first in query.answers for query, outcome in found):.3f}")
        nearest = [catalog.index.nearest(received(query, 120), 1).pairs for query in labelled()]
        keys = np.concatenate(
            [pairs["object"][np.diff(pairs["feature"], prepend=-1) > 0] for pairs in nearest]
        )
        rows.append([*row, f"{(keys >= len(real)).mean():.3f}"])
    header = ["Added to the four sets", "Recall, 300 B", "512 B", "1 KB", "2 KB"]
    print_table([*header, "Nearest neighbours that they take"], rows)


def build(site: Site, stack: ExitStack) -> None:
    database = Database(site.folder)
    with site.timing("Training the vocabulary"):
        keep_trained(database)
    for name in ("Rebuilding the index", "Loading the index from its cache"):
        with site.timing(name):
            LiveIndex(database).refresh()
    database.close()
    started = time.perf_counter()
    site.server = stack.enter_context(Server(site.folder))
    site.figures["Restart of `serve` until ready, s"] = time.perf_counter() - started
    site.figures["Restart of `serve` until ready, CPU s"] = sum(cpu_seconds(site.server).values())
    site.client = stack.enter_context(Client(site.server.address))


def interleaved(sites: Sequence[Site], name: str, items: Sequence, work: Callable) -> list[list]:
    """Each site's results of `work(site, item)`. They take turns, so that noise hits all alike."""
    results, times = [[] for _ in sites], [[] for _ in sites]
    for item in items:
        for site, its_results, its_times in zip(sites, results, times, strict=True):
            started = time.perf_counter()
            its_results.append(work(site, item))
            its_times.append(time.perf_counter() - started)
    for site, its_times in zip(sites, times, strict=True):
        site.figures[name] = 1000 * median(its_times)
    return results


def measure_searches(sites: Sequence[Site]) -> None:
    queries, strangers = labelled(), photo_sets.queries("strangers")
    before = [cpu_seconds(site.server) for site in sites]
    whole = interleaved(
        sites, QUERY_MS, queries, lambda s, q: s.client.search(q.ready(), **WHOLE_2KB)
    )
    for site, results, earlier in zip(sites, whole, before, strict=True):
        spent = {stage: cpu_seconds(site.server)[stage] - earlier[stage] for stage in STAGES}
        for stage, seconds in {"all": sum(spent.values()), **spent}.items():
            site.figures[f"Its CPU in {stage}, ms"] = 1000 * seconds / len(queries)
        right = {
            q.name: r.ranking[0].object in q.answers for q, r in zip(queries, results, strict=True)
        }
        for name in ("", *SETS):
            share = mean(is_right for query, is_right in right.items() if query.startswith(name))
            site.figures[f"Recall at 2 KB, {name or 'all'}, %"] = 100 * share

    def answer(site: Site, query: photo_sets.Query) -> str | None:
        return site.client.search(query.ready()).object

    known = interleaved(sites, "Query with early stop, median ms", queries, answer)
    unknown = interleaved(sites, "A stranger's query, median ms", strangers, answer)
    for site, answers, accepted in zip(sites, known, unknown, strict=True):
        verdicts = [a in q.answers for q, a in zip(queries, answers, strict=True) if a]
        site.figures["Right verdicts, %"] = 100 * sum(verdicts) / len(queries)
        site.figures["Wrong verdicts, %"] = 100 * verdicts.count(False) / len(queries)
        site.figures["Strangers accepted, %"] = 100 * mean(a is not None for a in accepted)
        site.figures[MEMORY_MB] = site.resident_bytes() / 1e6
        site.figures["Memory, KB a photo"] = site.resident_bytes() / 1e3 / site.views


def measure_adds(sites: Sequence[Site], photos: Sequence[Path], stack: ExitStack) -> None:
    catalogs = {site.size: stack.enter_context(Catalog(site.folder)) for site in sites}

    def add(site: Site, photo: Path) -> float:
        started = time.process_time()
        catalogs[site.size].add(photo.stem, [photo])
        return time.process_time() - started

    spent = interleaved(sites, "Adding one object, median ms", photos, add)
    for site, seconds in zip(sites, spent, strict=True):
        site.figures["Adding one object, median CPU ms"] = 1000 * median(seconds)


def measure_retraining(site: Site, photos: Sequence[Path]) -> None:
    """Make the vocabulary look outgrown, add one photo with the command, and go on adding."""
    database = Database(site.folder)
    with database.locked() as connection:
        third = schema.vocabulary.c.trained_on // 3
        connection.execute(
            schema.vocabulary.update().values(trained_on=third, tracks_added_then=third)
        )
    cache, (first, *later) = database.cache_folder / "index", photos
    database.close()
    old_cache, peak, delays = cache.stat().st_ino, 0, []
    command = [*COMMAND, "add", first, "--catalog", site.folder]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as writer:
        while writer.poll() is None or cache.stat().st_ino == old_cache:
            if writer.returncode:
                raise SystemExit("`bestfirst add` failed.")
            peak = max(peak, site.resident_bytes(writer.pid))
            if writer.returncode == 0 and later:
                delays.append(seconds_until_found(site, later.pop()))
            time.sleep(0.3)
    site.figures["Peak while retraining, KB a photo"] = peak / 1e3 / site.views
    delays.append(seconds_until_found(site, photo_sets.photos_in(first.parent)[-1]))
    site.figures["Longest wait for an added object then, s"] = max(delays)


def seconds_until_found(site: Site, photo: Path) -> float:
    with Catalog(site.folder) as catalog:
        catalog.add(photo.stem, [photo])
        added, count = time.perf_counter(), catalog.count()
    wait_for(lambda: site.client.status().objects == count)
    return time.perf_counter() - added


def report(sites: Sequence[Site]) -> None:
    print_table(
        ["Objects", *(f"{site.size:,}" for site in sites)],
        ([name, *(f"{site.figures[name]:,.2f}" for site in sites)] for name in sites[0].figures),
    )


def plot(sites: Sequence[Site]) -> None:
    figure = Figure(figsize=(8, 3), layout="constrained")
    sizes = [site.size for site in sites]
    for axes, name in zip(figure.subplots(1, 2), (QUERY_MS, MEMORY_MB), strict=True):
        axes.plot(sizes, [site.figures[name] for site in sites], marker="o")
        axes.set(title=name, xlabel="Objects", xscale="log", ylim=(0, 1.1 * axes.get_ylim()[1]))
        axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
        axes.grid(alpha=0.3)
    PLOT.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(PLOT, metadata={"Date": None})


def main(sizes: Sequence[int] = SIZES) -> None:
    compare_distractors()
    photos = photo_sets.photos_in(photo_sets.DATA / "distractors")
    with ExitStack() as stack:
        root = Path(
            stack.enter_context(TemporaryDirectory(dir=photo_sets.ROOT / "benchmarks" / "out"))
        )
        sites = [Site(n, root / str(n), write_catalog(root / str(n), n)) for n in sizes]
        for site in sites:
            build(site, stack)
        measure_searches(sites)
        measure_adds(sites, photos[:ADDS], stack)
        report(sites)
        if tuple(sizes) == SIZES:
            plot(sites)
        for site in sites:
            site.figures.clear()
            measure_retraining(site, photos[ADDS : 2 * ADDS])
        report(sites)


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or SIZES)
