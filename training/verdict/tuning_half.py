"""The trials that training sees: many kinds of object, in catalogs of one to 17,000."""

from benchmarks import photo_sets
from benchmarks.drawn_sets import KINDS
from benchmarks.photo_sets import REAL_SETS
from benchmarks.small_targets import PASTED, off_centre_queries
from benchmarks.trials import (
    DISTRACTORS,
    HALF,
    LARGE,
    ONE_VIEW,
    WHOLE,
    Trial,
    stranger_trials,
    trials_of,
)

SEVERAL_VIEWS = ("stockholm", "vyronas", "ukbench")
FLIPPED = ("covers", "stockholm", "beers")


def training_trials() -> list[Trial]:
    trials = []
    for name in REAL_SETS:
        trials += trials_of(name, HALF, tuning=True)
        for turn, kind in enumerate((1, 4, WHOLE, DISTRACTORS, LARGE)):
            # The large sets take turns, or they would be most of the time and the weight.
            step = 1 + len(photo_sets.queries(name)) // 250
            some = [query for query in photo_sets.queries(name) if query.tuning][
                turn % step :: step
            ]
            trials += trials_of(name, kind, tuning=True, queries=some)
    for name in SEVERAL_VIEWS:
        trials += trials_of(name, ONE_VIEW, tuning=True)
    for name in KINDS:
        trials += trials_of(name, HALF, tuning=True)
        trials += trials_of(name, 1, tuning=True)
        trials += trials_of(name, 4, tuning=True)[1::3]
    for kind in (1, HALF, DISTRACTORS, LARGE):
        trials += stranger_trials(kind, tuning=True)
    for name in PASTED:  # so that the usual framing is never a must
        for kind in (4, DISTRACTORS):
            trials += trials_of(
                name, kind, tuning=True, queries=off_centre_queries(name), group="small"
            )
    for name in FLIPPED:
        flipped = photo_sets.mirrored_queries(name)
        for kind in (4, HALF):
            trials += trials_of(name, kind, tuning=True, queries=flipped, group="mirrored")
    return trials
