"""Geometry's CPU for one query, cut into 8 batches and into 256."""

import time
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from benchmarks import photo_sets
from benchmarks.served import print_table
from benchmarks.trials import WHOLE, Trial, trials_of
from bestfirst_common.pipeline import Geometry, Matched, Quantizer
from bestfirst_proto.frames import Batch
from bestfirst_proto.options import Options
from bestfirst_proto.packing import pack

COUNTS = (8, 256)
QUERIES = 25


def main() -> None:
    rows = []
    for name in photo_sets.SETS:
        trials = [trial for trial in trials_of(name, WHOLE, tuning=False) if trial.present]
        _seconds(trials[0])  # compiles
        few, many = 1000 * np.mean([_seconds(trial) for trial in trials[:QUERIES]], axis=0)
        rows.append([name, f"{few:.1f}", f"{many:.1f}", f"{many / few:.2f}"])
    print_table(["Set", *(f"{count} batches, ms" for count in COUNTS), "Ratio"], rows)


def _seconds(trial: Trial) -> list[float]:
    options = Options((trial.query.size,), early_stop=False)
    return [_verify(options, _matched(trial, options, count)) for count in COUNTS]


def _matched(trial: Trial, options: Options, count: int) -> list[Matched]:
    features, quantizer = trial.query.features, Quantizer(trial.catalog().index, options)
    ends = np.linspace(0, len(features), count + 1).astype(int)
    return [
        quantizer(Batch(number, pack(features[start:end], "compact"), last=number == count - 1))
        for number, (start, end) in enumerate(pairwise(ends))
    ]


def _verify(options: Options, batches: Sequence[Matched]) -> float:
    geometry, start = Geometry(options), time.process_time()
    for batch in batches:
        geometry(batch)
    return time.process_time() - start


if __name__ == "__main__":
    main()
