"""What `add` costs beyond decoding and SIFT, what adding again costs, and a 12-megapixel search.

python -m benchmarks.adding [PHOTOS]
"""

import io
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import psutil
from PIL import Image, ImageOps

from benchmarks.photo_sets import DATA
from benchmarks.served import print_table
from bestfirst import Catalog
from bestfirst_common.catalog.workers import Workers
from bestfirst_common.features.sift import CONTRAST_THRESHOLD
from bestfirst_common.features.view import TILT_SCALE, TILTS
from tests.support.processes import COMMAND, environment

PHOTOS = 1000
SAMPLE_STEP = 10  # decoding and SIFT alone, and the small folder, take every tenth photo
SIDE = 640
PHONE_SIZE = (4000, 3000)
SEARCHED_OBJECTS = 12
REPEATS = 5


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu: float
    peak_mb: float = 0


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else PHOTOS
    with tempfile.TemporaryDirectory() as folder:
        compare_searches(Path(folder))
        compare_adds(Path(folder), count)


def compare_adds(folder: Path, count: int) -> None:
    photos = lay_out(folder / "photos", count)
    sample = photos[::SAMPLE_STEP]
    small = run_add(sample, folder / "small")
    plain, alone = (decode_and_sift(sample, count / len(sample), tilts) for tilts in ((), TILTS))
    first, second = (run_add([folder / "photos"], folder / "large") for _ in range(2))
    costs = {
        "Decoding and one SIFT": plain,
        "Decoding and SIFT, with the tilted copies": alone,
        "First `add`": first,
        "Second `add`": second,
        f"`add` of {len(sample):,} of them": small,
    }
    print_table(
        [f"{count:,} photos, {Workers().count} cores", "Seconds", "CPU seconds", "Peak MB"],
        (
            (name, f"{c.seconds:.1f}", f"{c.cpu:.1f}", round(c.peak_mb) or "")
            for name, c in costs.items()
        ),
    )
    ratios = {
        "First `add` to decoding and one SIFT": (first, plain),
        "First `add` to decoding and SIFT with the tilted copies": (first, alone),
        "Second `add` to the first": (second, first),
    }
    print_table(
        ["Ratio", "Time", "CPU"],
        (
            (name, f"{a.seconds / b.seconds:.3f}", f"{a.cpu / b.cpu:.3f}")
            for name, (a, b) in ratios.items()
        ),
    )


def lay_out(folder: Path, count: int) -> list[Path]:
    """Real photos in a fixed random order, and mirrored ones once those run out."""
    real = sorted(DATA.rglob("*.jpg"))
    order = np.random.default_rng(0).permutation(len(real))
    folder.mkdir()
    paths = [folder / f"{number:05}.jpg" for number in range(count)]
    for number, path in enumerate(paths):
        source = real[order[number % len(real)]]
        if number < len(real):
            path.symlink_to(source.absolute())
        else:
            ImageOps.mirror(Image.open(source)).save(path, quality=90)
    return paths


def run_add(paths: list[Path], catalog: Path) -> Cost:
    """The whole command, from Python's start to the trained vocabulary."""
    start = time.perf_counter()
    command = [*COMMAND, "add", *paths, "--catalog", catalog]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    before, peak = _children_cpu(), 0
    with subprocess.Popen(command, env=environment(), **quiet) as adding:
        # Sampled, because the peak that the kernel keeps for a child starts at its parent's.
        watched = psutil.Process(adding.pid)
        while adding.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, watched.memory_info().rss)
            time.sleep(0.01)
    if adding.returncode:
        raise SystemExit("bestfirst add failed")
    return Cost(time.perf_counter() - start, _children_cpu() - before, peak / 1e6)


def _children_cpu() -> float:
    return os.times().children_user + os.times().children_system


def decode_and_sift(paths: list[Path], times: float, tilts: Sequence[tuple[float, float]]) -> Cost:
    def extract(path: Path) -> None:
        pixels = np.asarray(ImageOps.contain(reduced_decode(path), (SIDE, SIDE)))
        factors = TILT_SCALE.pixels / SIDE / np.reshape(tilts, (-1, 2))
        sift = cv2.SIFT.create(contrastThreshold=CONTRAST_THRESHOLD)
        for image in (pixels, *(cv2.resize(pixels, None, fx=x, fy=y) for x, y in factors)):
            sift.detectAndCompute(image, None)

    start, cpu = time.perf_counter(), time.process_time()
    with ThreadPoolExecutor(Workers().count) as pool:
        list(pool.map(extract, paths))
    return Cost((time.perf_counter() - start) * times, (time.process_time() - cpu) * times)


def reduced_decode(file: Path | io.BytesIO) -> Image.Image:
    image = Image.open(file)
    image.draft("L", tuple(side * SIDE // max(image.size) for side in image.size))
    return image.convert("L")


def compare_searches(folder: Path) -> None:
    buildings = sorted((DATA / "stockholm" / "catalog").iterdir())[:SEARCHED_OBJECTS]
    with Catalog(folder / "searched") as catalog:
        for building in buildings:
            catalog.add(building.name, min(building.iterdir()))
        queries = [min((DATA / "stockholm/queries" / one.name).iterdir()) for one in buildings]
        times = np.array([time_searches(catalog, query) for query in queries])
    decode, small, large = np.median(times, axis=0)
    ratio = np.median(times[:, 2] / (times[:, 0] + times[:, 1]))
    print_table(
        [
            "Pillow's reduced decode",
            "Search, 640 px",
            "Search, 12 megapixels",
            "Ratio to their sum",
        ],
        [(f"{decode:.1f} ms", f"{small:.1f} ms", f"{large:.1f} ms", f"{ratio:.2f}")],
    )


def time_searches(catalog: Catalog, query: Path) -> list[float]:
    photo = Image.open(query)
    large, small = (_jpeg(ImageOps.contain(photo, size)) for size in (PHONE_SIZE, (SIDE, SIDE)))
    jobs = [
        lambda: reduced_decode(io.BytesIO(large)),
        lambda: catalog.search(small),
        lambda: catalog.search(large),
    ]
    rounds = [[_cpu_ms(job) for job in jobs] for _ in range(REPEATS)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def _jpeg(image: Image.Image) -> bytes:
    image.save(file := io.BytesIO(), "JPEG", quality=92)
    return file.getvalue()


def _cpu_ms(job: Callable[[], object]) -> float:
    start = time.process_time()
    job()
    return (time.process_time() - start) * 1000


if __name__ == "__main__":
    main()
