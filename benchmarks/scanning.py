"""Scanning a shaky video of real query photos and strangers: what is announced, at what cost."""

import argparse
import random
import tempfile
import time
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Any

import cv2

from benchmarks import panning, photo_sets
from benchmarks.served import print_table
from bestfirst import Catalog, Change, Entry, Source, Update
from bestfirst_cli.evaluation.figures import Share
from bestfirst_cli.video import Video

EVERY = 61  # frames between those searched for the baseline; it shares no factor with a shot's


class CountingCatalog(Catalog):
    searches = bytes_sent = 0

    def search(self, photos: Any, **options: Any) -> Update:
        result = super().search(photos, **options)
        self.searches += 1
        self.bytes_sent += result.bytes_sent
        return result


def open_catalog(sets: list[str]) -> CountingCatalog:
    """Ids are `set/object`, since two sets name their buildings alike."""
    catalog = CountingCatalog(photo_sets.cache_folder() / "+".join(["scanning", *sets]))
    entries = [
        Entry(f"{name}/{folder.name}", [Source(path) for path in photo_sets.photos_in(folder)])
        for name in sets
        for folder in sorted((photo_sets.DATA / name / "catalog").iterdir())
    ]
    for outcome in catalog.add_many(entries):
        if outcome.errors:
            raise outcome.errors[0]
    return catalog


def choose_shots(sets: list[str], known: int, strangers: int) -> list[tuple[Path, set[str]]]:
    """Photos in a seeded order, with their right answers. No object comes twice."""
    shots: list[tuple[Path, set[str]]] = []
    for name in sets:
        # The half that no constant was fitted on.
        folders = sorted((photo_sets.DATA / name / "queries").iterdir())[1::2]
        for folder in folders[: known // len(sets)]:
            shots.append((photo_sets.photos_in(folder)[0], {f"{name}/{folder.name}"}))
    unknown = photo_sets.photos_in(photo_sets.DATA / "strangers")[1::2]
    shots += [(photo, set()) for photo in random.Random(0).sample(unknown, strangers)]
    random.Random(0).shuffle(shots)
    return shots


def judge(shots: list[tuple[Path, set[str]]], changes: list[Change]) -> list[tuple[str, object]]:
    right: Counter[int] = Counter()
    wrong: set[int] = set()
    for change in (change for change in changes if change.object is not None):
        in_view = panning.photos_in_view(change.frame)
        if named := [n for n in in_view if shots[n][1] & {change.object, *change.ties}]:
            right[named[0]] += 1
        else:
            wrong.add(in_view[0])
    known = [number for number, (_, answers) in enumerate(shots) if answers]
    strangers = [number for number in range(len(shots)) if number not in known]
    return [
        ("Known objects announced exactly once", Share.of(right[n] == 1 for n in known)),
        ("Known objects announced more than once", sum(right[n] > 1 for n in known)),
        ("Known objects taken for another", sum(n in wrong for n in known)),
        ("Strangers announced", Share.of(n in wrong for n in strangers)),
    ]


def measure(catalog: CountingCatalog, video: Path, shots: list[tuple[Path, set[str]]]) -> None:
    sampled = [frame[..., ::-1] for frame in islice(Video(str(video)), 0, None, EVERY)]
    bytes_a_frame = sum(catalog.search(frame).bytes_sent for frame in sampled) / len(sampled)
    catalog.searches = catalog.bytes_sent = 0
    started = time.process_time()
    changes = list(catalog.scan(Video(str(video)), bgr=True, fps=panning.FPS, live=False))
    seconds = time.process_time() - started
    count = len(shots) * panning.SHOT_FRAMES - panning.PAN_FRAMES
    length, share = count / panning.FPS, catalog.bytes_sent / (bytes_a_frame * count)
    rows = [
        *judge(shots, changes),
        ("Frames searched", f"{catalog.searches:,} of {count:,}"),
        ("Bytes sent", f"{catalog.bytes_sent / length:,.0f} a second"),
        ("Against searching every frame", f"{share:.1%}"),
        ("CPU time, with decoding and the server's work", f"{seconds:.0f} s for {length:.0f} s"),
    ]
    print_table([f"Scanning, among {catalog.count()} objects", "Measured"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", default=list(photo_sets.SETS))
    parser.add_argument("--known", type=int, default=60)
    parser.add_argument("--strangers", type=int, default=100)
    asked = parser.parse_args()
    shots = choose_shots(asked.sets, asked.known, asked.strangers)
    with tempfile.TemporaryDirectory() as folder, open_catalog(asked.sets) as catalog:
        video = Path(folder) / "pan.mp4"
        panning.write_video([photo for photo, _ in shots], video)
        cv2.setNumThreads(1)
        measure(catalog, video, shots)


if __name__ == "__main__":
    main()
