"""Time, recall and memory from 1,000 to a million objects, through `bestfirst serve`.

Other sizes may be given as arguments. The catalogs are kept with the cached features. The largest
takes about 12 GB of memory and 15 GB of disk.
"""

import json
import shutil
import sys
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from statistics import mean, median

import psutil
from matplotlib.figure import Figure
from sqlalchemy import func, select

from benchmarks import photo_sets
from benchmarks.large_catalogs import real_models, write_cached_catalog, write_catalog
from benchmarks.photo_sets import SETS
from benchmarks.served import cpu_seconds, print_table
from benchmarks.streaming import WHOLE_2KB
from benchmarks.synthetic_objects import modelled_on, real_distractors
from benchmarks.trials import received
from bestfirst import Catalog, Client
from bestfirst_cli.evaluation.memory_catalog import Indexed
from bestfirst_common.catalog import schema
from bestfirst_common.catalog.database import Database
from bestfirst_common.geometry.evidence import gather_evidence
from bestfirst_common.indexing.live_index import LiveIndex
from bestfirst_common.indexing.vocabulary import keep_trained
from bestfirst_common.methods.auto import CALIBRATION, match
from bestfirst_proto.options import Options
from tests.support.processes import Server

SIZES = (1000, 10_000, 100_000, 1_000_000)
MOST_STORED = 200_000
"""A larger catalog has its synthetic objects' features only in the cache."""
REAL_OBJECTS = 10_000
FEATURES_IN_2KB = 128
STAGES = ("ingest", "quantizer", "geometry", "scorer", "redis")
EDITS = 15
PLOT = photo_sets.ROOT / "docs" / "img" / "scale.svg"

QUERY_MS, MEMORY_MB = "Whole 2 KB query, median ms", "Memory, MB"


@dataclass
class Site:
    """One catalog, and what has been measured on it."""

    size: int
    folder: Path
    figures: dict[str, float] = field(default_factory=dict)
    server: Server = field(init=False)
    client: Client = field(init=False)

    @contextmanager
    def timing(self, name: str) -> Iterator[None]:
        cpu = time.process_time()
        yield
        print(f"{name}, {self.size:,} objects: done", file=sys.stderr)
        self.figures[f"{name}, CPU s"] = time.process_time() - cpu

    def resident_bytes(self) -> int:
        """The PSS of the server's processes, as if no other process shared their files."""
        anonymous, files = 0, {}
        for process in (psutil.Process(self.server.process.pid), *self.server.children().values()):
            for mapping in process.memory_maps():
                anonymous += min(mapping.anonymous, mapping.pss)
                size = mapping.rss - mapping.anonymous
                files[mapping.path] = max(files.get(mapping.path, 0), size)
        return anonymous + sum(files.values())


def labelled() -> list[photo_sets.Query]:
    return [query for name in SETS for query in photo_sets.queries(name)]


def accuracy_of(catalog: Indexed, query: photo_sets.Query) -> tuple[bool, float, bool]:
    """At 2 KB, whether the right object is first and its inliers. Then a right verdict."""
    options = Options((query.size,))
    matches = match(catalog.index, received(query, FEATURES_IN_2KB), options)
    candidates = gather_evidence(matches, options, CALIBRATION).candidates
    is_right = [catalog.names[key] in query.answers for key in candidates["object"]]
    inliers = candidates["inliers"][is_right].max(initial=0)
    return any(is_right[:1]), float(inliers), catalog.search(query.ready()).answer in query.answers


def compare_distractors() -> None:
    """Synthetic objects must be as much in the way as real ones, or the rest flatters us."""
    sets = real_models()
    real = dict(islice(real_distractors(), REAL_OBJECTS - len(sets)))
    synthetic = dict(zip(real, modelled_on(list(real.values())), strict=False))
    alone = {name: Indexed.of(photo_sets.models(name)) for name in SETS}
    found = {"Each set alone": [accuracy_of(alone[q.name.split("/")[0]], q) for q in labelled()]}
    for kind, others in (("real", real), ("synthetic", synthetic)):
        catalog = Indexed.of(sets | others)
        found[f"{REAL_OBJECTS:,}, {kind}"] = [accuracy_of(catalog, query) for query in labelled()]
    means = {name: [mean(part) for part in zip(*rows, strict=True)] for name, rows in found.items()}
    print_table(
        ["Catalog", "Recall at 2 KB", "Its inliers, mean", "Right verdicts"],
        ([name, f"{a:.1%}", f"{b:.1f}", f"{c:.1%}"] for name, (a, b, c) in means.items()),
    )


def built(size: int) -> Site:
    site = Site(size, photo_sets.cache_folder() / f"scale-{size}")
    if (notes := site.folder / "figures.json").exists():
        return Site(size, site.folder, json.loads(notes.read_bytes()))
    shutil.rmtree(site.folder, ignore_errors=True)
    if size > MOST_STORED:
        write_cached_catalog(site.folder, size)
    else:
        write_catalog(site.folder, size)
        database = Database(site.folder)
        with site.timing("Training the vocabulary"):
            keep_trained(database)
        for name in ("Building the index", "Loading the index from its cache"):
            with site.timing(name):
                LiveIndex(database).refresh()
        database.close()
    notes.write_text(json.dumps(site.figures))
    return site


def serve(site: Site, stack: ExitStack) -> None:
    database = Database(site.folder)
    with database.reading() as connection:
        for name, count in (
            ("Synthetic objects", select(func.count()).where(schema.objects.c.id.like("synth%"))),
            ("Photos", select(func.count()).select_from(schema.views)),
            ("Tracks", select(func.sum(schema.objects.c.track_count))),
        ):
            site.figures[name] = connection.execute(count).scalar_one()
    database.close()
    site.server = stack.enter_context(Server(site.folder))
    site.figures["Start of `serve`, CPU s"] = sum(cpu_seconds(site.server).values())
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
        site.figures["Memory, KB a photo"] = site.resident_bytes() / 1e3 / site.figures["Photos"]


def measure_edits(sites: Sequence[Site], stack: ExitStack) -> None:
    """The CPU of the writer, and of an index that follows it, for each kind of change."""
    catalogs = {site.size: stack.enter_context(Catalog(site.folder)) for site in sites}
    indexes = {size: LiveIndex(catalog.database) for size, catalog in catalogs.items()}
    for index in indexes.values():
        index.refresh()
    ids = [one.id for one in catalogs[sites[0].size].list(after="distractors/", limit=2 * EDITS)]
    photos = photo_sets.photos_in(photo_sets.DATA / "distractors")[:EDITS]
    edits = {
        "Removing": (ids[:EDITS], Catalog.remove),
        "Retagging": (ids[EDITS:], lambda c, id: c.editor.retag([id], [uuid.uuid4().hex], [])),
        "Adding": (photos, lambda c, photo: c.add(uuid.uuid4().hex, [photo])),
    }
    for name, (items, edit) in edits.items():
        spent = {site.size: [] for site in sites}
        for item in items:
            for size, seconds in spent.items():
                started = time.process_time()
                edit(catalogs[size], item)
                indexes[size].refresh()
                seconds.append(time.process_time() - started)
        for site in sites:
            site.figures[f"{name} one object, mean CPU ms"] = 1000 * mean(spent[site.size])


def report(sites: Sequence[Site]) -> None:
    def cell(site: Site, name: str) -> str:
        return f"{site.figures[name]:,.1f}" if name in site.figures else ""

    print_table(
        ["Objects", *(f"{site.size:,}" for site in sites)],
        ([name, *(cell(site, name) for site in sites)] for name in sites[0].figures),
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
    sites = [built(size) for size in sizes]
    with ExitStack() as stack:
        for site in sites:
            serve(site, stack)
        measure_searches(sites)
    with ExitStack() as stack:
        measure_edits(sites, stack)
    report(sites)
    if tuple(sizes) == SIZES:
        plot(sites)
        compare_distractors()


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or SIZES)
