"""Fit the coefficients of `auto` on the tuning half: `python -m training.calibrate`.

Run it whenever the features, the codec or a cue changes. Each step builds on the one before.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from benchmarks.trials import (
    CATALOGS,
    WHOLE_CATALOGS,
    Trial,
    labelled_trials,
    on_all_cores,
    received,
    stranger_trials,
)
from bestfirst_common.geometry.calibration import CALIBRATION_FILE, Calibration
from bestfirst_common.geometry.fits import fit_views, log_features_of
from bestfirst_common.geometry.gains import FIT_CUES, INLIER_CUES
from bestfirst_common.geometry.match_weights import (
    MATCH_CUES,
    REFERENCE_CUES,
    log_tracks_of,
    weigh_matches,
)
from bestfirst_common.geometry.sureness import NOT_SURE, VERDICT_CUES, verdict_cues
from bestfirst_common.geometry.tally import tally
from bestfirst_common.index.matches import Matches
from bestfirst_common.methods.auto import NEIGHBOURS
from bestfirst_proto.arrays import Floats, Ints, Mask
from bestfirst_proto.limits import CHECKPOINTS
from bestfirst_proto.options import Options
from training.regression import Bounds, Contest, fit_contests, fit_logistic

T = TypeVar("T")

CUES = {
    "reference": REFERENCE_CUES,
    "match": MATCH_CUES,
    "inlier": INLIER_CUES,
    "fit": FIT_CUES,
    "not_chance": VERDICT_CUES,
    "not_mark": VERDICT_CUES,
}
REFERENCE_QUANTILE = 0.2
"""The share of features whose farthest neighbour is nearer than the reference distance."""
FALSE_ACCEPTS = {"strangers": 0.003, "look-alikes": 0.01, "branded": 0.015}
"""The most that the bars let through on the tuning half, over whole streams, in any catalog."""
WRONG_WEIGHT = 3.0

# A cue may only pull the way that its meaning says, so that no quirk of these sets is learned.
_FREE = ("constant", "log_tracks", "log_features")
_AGAINST = (
    *("feature_burst", "track_burst", "misalignment", "uncertainty", "zoom_error"),
    *("shared_patch", "crowding", "log_objects", "unexplained"),
)
# Much agreement that stays in one place is what gives a mark away.
_MARK_BOUNDS = {
    **dict.fromkeys(("constant", "log_features"), (None, None)),
    **dict.fromkeys(("beyond_band", "inner", "beyond_mark", "cells"), (0, None)),
    **dict.fromkeys(("agreeing", "unexplained"), (None, 0)),
}
_START = {"constant": -3.0, "contrast": 10.0}


def main() -> None:
    calibration = Calibration(**{name: np.zeros(len(cues)) for name, cues in CUES.items()})
    for step in (fit_reference, fit_match, fit_gains, fit_verdict):
        calibration = step(calibration)
    named = {
        name: dict(zip(cues, getattr(calibration, name).round(3).tolist(), strict=True))
        for name, cues in CUES.items()
    }
    CALIBRATION_FILE.write_text(json.dumps(named, indent=2) + "\n")
    print(json.dumps(named))


def fit_reference(calibration: Calibration) -> Calibration:
    def farthest(trial: Trial) -> list[tuple[float, float]]:
        matches, _ = _matched(trial, 32)
        last = matches.pairs["distance"][matches.pairs["rank"] == NEIGHBOURS - 1]
        return [(log_tracks_of(matches), distance) for distance in np.log(last)]

    log_tracks, distances = np.array(_gathered(farthest, _present(CATALOGS)[::5])).T
    slope = np.polyfit(log_tracks, distances, 1)[0]
    constant = np.quantile(distances - slope * log_tracks, REFERENCE_QUANTILE)
    return replace(calibration, reference=np.array([constant, slope]))


def fit_match(calibration: Calibration) -> Calibration:
    """Votes alone should put the right object first, from few features."""

    def contests(trial: Trial) -> Iterator[Contest]:
        matches, answers = _matched(trial, 120)
        for rows in (np.arange(24), np.arange(1, 120, 5)):
            part = _part(matches, rows)
            weighed = weigh_matches(part, Options((trial.query.size,)), calibration)
            keys = part.pairs["object"][np.unique(weighed.objects, return_index=True)[1]]
            if len(keys):
                nothing = np.zeros((len(keys), 0))
                yield Contest(weighed.cues, weighed.objects, nothing, np.isin(keys, answers))

    found = _gathered(contests, _present((10, *WHOLE_CATALOGS)))
    return replace(calibration, match=fit_contests(found, _start(MATCH_CUES), _bounds(MATCH_CUES)))


def fit_gains(calibration: Calibration) -> Calibration:
    """A fit of the right object should beat the others, and a last entrant that stands for none."""

    def contests(trial: Trial) -> Iterator[Contest]:
        matches, answers = _matched(trial, 504)
        options = Options((trial.query.size,))
        for rows in (*map(np.arange, (16, 32, 56, 120, 504)), np.arange(2, 248, 6)):
            part = _part(matches, rows)
            fits = fit_views(part, weigh_matches(part, options, calibration), options, calibration)
            count, right = len(fits.objects), np.isin(fits.objects, answers)
            cues = np.zeros((count + 1, len(FIT_CUES) + 3))
            cues[:-1, :-3] = fits.cues
            cues[-1, -3:] = 1, log_features_of(part), np.log(part.object_count)
            owners = np.repeat(np.arange(count), np.diff(fits.bounds))
            yield Contest(fits.inlier_cues, owners, cues, np.append(right, not right.any()))

    trials = [*_present((1, *WHOLE_CATALOGS)), *_absent((1, *WHOLE_CATALOGS))[::2]]
    names = (*INLIER_CUES, *FIT_CUES, "constant", "constant", "constant")
    start = np.concatenate([_start(INLIER_CUES), np.zeros(len(FIT_CUES) + 3)])
    found = fit_contests(_gathered(contests, trials), start, _bounds(names))
    return replace(calibration, inlier=found[: len(INLIER_CUES)], fit=found[len(INLIER_CUES) : -3])


def fit_verdict(calibration: Calibration) -> Calibration:
    """Tell right answers from wrong ones, then raise the bars until few streams ever cross them."""
    kinds = (1, 10, *WHOLE_CATALOGS)
    trials = [*_present(kinds)[::2], *_absent(kinds)]
    for kind, present in ((1, False), ("set", False), ("set", True)):
        branded = labelled_trials(kind, present=present, sets=["branded"])
        trials += [trial for trial in branded if trial.query.tuning]
    streams = on_all_cores(partial(_stream, calibration), trials)
    cues = np.array([cues for stream in streams for cues, _ in stream])
    right = np.array([right for stream in streams for _, right in stream])
    trial_of = np.repeat(np.arange(len(trials)), [len(stream) for stream in streams])
    real = np.array([trial.photo_set != "branded" for trial in trials])[trial_of]
    weights = np.where(right, 1.0, WRONG_WEIGHT)

    not_chance = fit_logistic(cues, right, weights * real, _bounds(VERDICT_CUES))
    likely = cues @ not_chance > 0
    bounds = [_MARK_BOUNDS.get(name, (0, 0)) for name in VERDICT_CUES]
    not_mark = fit_logistic(cues, right, weights * (likely & (right | ~real)), bounds)

    def bar(test: Floats, other_passed: Mask, cases: Sequence[str]) -> float:
        highest = np.full(len(trials), NOT_SURE)
        np.maximum.at(highest, trial_of[other_passed], cues[other_passed] @ test)
        groups = defaultdict(list)
        for trial, sureness in zip(trials, highest, strict=True):
            if not trial.present and _case(trial) in cases:
                groups[_case(trial), trial.kind].append(sureness)
        return max(np.quantile(groups[key], 1 - FALSE_ACCEPTS[key[0]]) for key in groups)

    not_mark[0] -= bar(not_mark, likely, ["branded"])
    not_chance[0] -= max(bar(not_chance, cues @ not_mark > 0, ["strangers", "look-alikes"]), 0)
    return replace(calibration, not_chance=not_chance, not_mark=not_mark)


def _stream(calibration: Calibration, trial: Trial) -> list[tuple[tuple[float, ...], bool]]:
    """At each checkpoint, the best object's cues, and whether it is right."""
    matches, answers = _matched(trial, None)
    options, stream = Options((trial.query.size,)), []
    for count in sorted({min(count, len(matches.features)) for count in CHECKPOINTS}):
        part = _part(matches, np.arange(count))
        fits = fit_views(part, weigh_matches(part, options, calibration), options, calibration)
        best, scores = tally(fits.objects, fits.priors, fits.links, fits.gains, fits.bounds, count)
        cues = verdict_cues(part, fits, best[0], scores[0]) if len(best) else None
        if cues is not None:
            stream.append((cues, fits.objects[best[0]] in answers))
    return stream


def _case(trial: Trial) -> str:
    if trial.photo_set == "branded":
        return "branded"
    return "look-alikes" if trial.query.answers else "strangers"


def _present(kinds: Sequence[int | str]) -> list[Trial]:
    return [t for kind in kinds for t in labelled_trials(kind, present=True) if t.query.tuning]


def _absent(kinds: Sequence[int | str]) -> list[Trial]:
    cases = (partial(labelled_trials, present=False), stranger_trials)
    return [t for kind in kinds for case in cases for t in case(kind) if t.query.tuning]


def _matched(trial: Trial, count: int | None) -> tuple[Matches, list[int]]:
    """The matches of the query's first features, and the keys of its right objects."""
    catalog = trial.catalog()
    answers = [key for key, name in enumerate(catalog.names) if name in trial.query.answers]
    return catalog.index.nearest(received(trial.query, count), NEIGHBOURS), answers


def _part(matches: Matches, rows: Ints) -> Matches:
    """As if the query had only those of `rows` that it has."""
    rows = rows[rows < len(matches.features)]
    renumbered = np.full(len(matches.features), -1)
    renumbered[rows] = np.arange(len(rows))
    pairs = matches.pairs.compress(renumbered[matches.pairs["feature"]] >= 0)
    pairs["feature"] = renumbered[pairs["feature"]]
    return replace(matches, features=matches.features[rows], pairs=pairs)


def _gathered(function: Callable[[Trial], Iterator[T] | list[T]], trials: list[Trial]) -> list[T]:
    return [item for items in on_all_cores(lambda t: list(function(t)), trials) for item in items]


def _start(cues: Sequence[str]) -> Floats:
    return np.array([_START.get(name, 0.0) for name in cues])


def _bounds(cues: Sequence[str]) -> Bounds:
    return [(None, None) if n in _FREE else (None, 0) if n in _AGAINST else (0, None) for n in cues]


if __name__ == "__main__":
    main()
