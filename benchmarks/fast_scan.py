"""faiss's fast scan beside our own, over the same words of the same tree."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import islice

import faiss
import numpy as np
from faiss.contrib.ivf_tools import add_preassigned

from benchmarks import photo_sets
from benchmarks.served import print_table
from benchmarks.synthetic_objects import real_distractors
from benchmarks.trials import received
from bestfirst_common.index.inverted_file import InvertedFile
from bestfirst_common.index.neighbours import POSTING, no_neighbours
from bestfirst_common.index.training import SAMPLES_PER_WORD, train_on_sample
from bestfirst_common.index.tree import CODED_WORDS
from bestfirst_common.index.tree_index import TreeIndex
from bestfirst_common.index.vectors import as_rows
from bestfirst_proto.arrays import Ints, Records
from bestfirst_proto.codec import AXES

DISTRACTORS, BATCH, NEIGHBOURS = 2000, 64, 16
TRACKS_PER_WORD, PROBES = 100, 128
"""As at 100,000 photos."""
FAISS_BLOCK, FAISS_ID_BYTES = 32, 8

Scan = Callable[[Records, Ints], Ints]
"""From features and their cells to the postings of their neighbours."""


def our_scan(file: InvertedFile, rows: Records, cells: Ints) -> Ints:
    neighbours = no_neighbours(len(rows), NEIGHBOURS)
    file.scan(rows, cells, None, NEIGHBOURS, neighbours)
    return neighbours[:, :, POSTING]


def faiss_scan(file: InvertedFile, code_bytes: int, *, by_residual: bool) -> tuple[Scan, float]:
    """The scan, and the bytes that it keeps for a track, its lists' padding included."""
    tree, sizes = file.tree, np.diff(file.starts).astype(np.int64)
    centres = tree.centres["axes"][tree.leaves].astype(np.float32)
    vectors, words = file.vectors["axes"].astype(np.float32), np.repeat(range(len(sizes)), sizes)
    quantizer = faiss.IndexFlatL2(AXES)
    quantizer.add(centres)
    plain = faiss.IndexIVFPQ(quantizer, AXES, len(centres), 2 * code_bytes, 4)
    plain.by_residual, plain.is_trained = by_residual, True
    plain.pq.train(vectors[::300] - by_residual * centres[words[::300]])
    if by_residual:
        plain.precompute_table()
    postings = file.postings()  # faiss keeps no reference to it while it reads it
    add_preassigned(plain, vectors, words, postings)
    index = faiss.IndexIVFPQFastScan(plain, FAISS_BLOCK)
    index.nprobe, index.referenced_objects = PROBES, [plain, quantizer]

    def scan(rows: Records, cells: Ints) -> Ints:
        queries, lists = rows["axes"].astype(np.float32), cells[:, :, 0].astype(np.int64)
        distances = np.empty(lists.shape, np.float32)
        pointers = map(faiss.swig_ptr, (distances, queries, centres, lists))
        faiss.fvec_L2sqr_by_idx(*pointers, AXES, *lists.shape)
        return index.search_preassigned(queries, NEIGHBOURS, lists, distances)[1]

    padded = (-(-sizes // FAISS_BLOCK) * FAISS_BLOCK).sum()
    tables = 4 * plain.precomputed_table.size()
    return scan, FAISS_ID_BYTES + (padded * code_bytes + tables) / len(vectors)


def main() -> None:
    faiss.omp_set_num_threads(1)
    models = [*photo_sets.models("stockholm").values()]
    models += [model for _, model in islice(real_distractors(), DISTRACTORS)]
    entries = [(key, model, ()) for key, model in enumerate(models)]
    rows = as_rows(np.concatenate([model.vectors for model in models]))
    sample = rows[:: TRACKS_PER_WORD // SAMPLES_PER_WORD].copy()
    tree = train_on_sample(sample, len(rows) // TRACKS_PER_WORD)
    (whole,) = TreeIndex.of(entries, tree).files
    (coded,) = TreeIndex.of(entries, replace(tree, planned_words=CODED_WORDS)).files
    scans = {
        name: (partial(our_scan, file), file.vectors.itemsize + file.numbers.itemsize)
        for name, file in (("Ours, whole vectors", whole), ("Ours, codes", coded))
    }
    for size, by_residual in ((8, True), (8, False), (16, False)):
        name = f"faiss, {size} bytes of the {'residual' if by_residual else 'vector'}"
        scans[name] = faiss_scan(whole, size, by_residual=by_residual)
    found, seconds = {name: [] for name in scans}, {name: [] for name in scans}
    for query in photo_sets.queries("stockholm"):
        rows = as_rows(received(query, BATCH).vectors)
        cells = tree.cells(rows, beam=PROBES, cell_words=1, total_words=PROBES)
        for name, (scan, _) in scans.items():
            started = time.process_time()
            found[name] += list(scan(rows, cells))
            seconds[name].append((time.process_time() - started) / len(rows))
    table, truth = [], np.array(found["Ours, whole vectors"])
    for name, (_, size) in scans.items():
        kept = (truth[:, :, None] == np.array(found[name])[:, None]).any(axis=2)
        shares = f"{kept[:, 0].mean():.3f}", f"{kept.mean():.3f}"
        table.append([name, f"{size:.1f}", *shares, f"{1e6 * np.median(seconds[name]):.0f}"])
    print(f"{len(whole.numbers):,} tracks in {tree.word_count:,} words")
    recalls = ["Nearest found", f"{NEIGHBOURS} nearest found"]
    print_table(["Scan", "Bytes a track, with its id", *recalls, "CPU µs a feature"], table)


if __name__ == "__main__":
    main()
