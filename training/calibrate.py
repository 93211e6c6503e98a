"""Fit the coefficients of `auto` on the tuning half: `python -m training.calibrate`.

Run it whenever the codec or a predictor changes. Each step builds on the one before.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.trials import (
    CATALOGS,
    WHOLE_CATALOGS,
    Trial,
    on_all_cores,
)
from bestfirst_common.geometry.evidence import (
    VERDICT_PREDICTORS,
    Predictors,
    is_premature,
    verdict_predictors,
    worth_a_test,
)
from bestfirst_common.geometry.fits import (
    FIT_PREDICTORS,
    INLIER_PREDICTORS,
    fit_views,
    log_features_of,
    tally,
)
from bestfirst_common.geometry.match_weights import (
    CALIBRATION_FILE,
    MATCH_PREDICTORS,
    REFERENCE_PREDICTORS,
    Calibration,
    log_tracks_of,
    weigh_matches,
)
from bestfirst_common.methods.auto import NEIGHBOURS
from bestfirst_proto.arrays import Floats
from bestfirst_proto.limits import CHECKPOINTS
from bestfirst_proto.options import Options
from training.regression import Bounds, Contest, fit_contests, fit_logistic
from training.tuning_half import (
    absent,
    branded,
    case_of,
    gathered,
    matched,
    off_centre,
    part_of,
    present,
)

Stream = list[tuple[Predictors, bool]]

PREDICTORS = {
    "reference": REFERENCE_PREDICTORS,
    "match": MATCH_PREDICTORS,
    "inlier": INLIER_PREDICTORS,
    "fit": FIT_PREDICTORS,
    "not_chance": VERDICT_PREDICTORS,
    "not_mark": VERDICT_PREDICTORS,
}
REFERENCE_QUANTILE = 0.2
"""The share of features whose farthest neighbour is nearer than the reference distance."""
FALSE_ACCEPTS = {"strangers": 0.003, "look-alikes": 0.012, "branded": 0.015}
"""The most that the bars let through on the tuning half, over whole streams, in any catalog."""
WRONG_WEIGHT = 3.0

# A predictor may only pull the way that its meaning says, so that no quirk of a set is learned.
_FREE = ("constant", "log_tracks", "log_features")
_AGAINST = (
    *("feature_burst", "track_burst", "misalignment", "uncertainty", "scale_error"),
    *("shared_patch", "crowding", "log_objects", "unexplained"),
)
# Much agreement that stays in one place is what gives a mark away.
_MARK_BOUNDS = {
    **dict.fromkeys(("constant", "log_features"), (None, None)),
    **dict.fromkeys(("beyond_band", "inner", "beyond_mark"), (0, None)),
    **dict.fromkeys(("earned", "agreeing", "unexplained"), (None, 0)),
}
_NEVER = -100.0
_START = {"constant": -3.0, "contrast": 10.0}


def main() -> None:
    calibration = Calibration(
        **{name: np.zeros(len(predictors)) for name, predictors in PREDICTORS.items()}
    )
    for step in (fit_reference, fit_match, fit_llrs, fit_verdict):
        calibration = step(calibration)
    named = {
        name: dict(zip(predictors, getattr(calibration, name).round(3).tolist(), strict=True))
        for name, predictors in PREDICTORS.items()
    }
    CALIBRATION_FILE.write_text(json.dumps(named, indent=2) + "\n")
    print(json.dumps(named))


def fit_reference(calibration: Calibration) -> Calibration:
    def farthest(trial: Trial) -> list[tuple[float, float]]:
        matches, _ = matched(trial, 32)
        last = matches.pairs["distance"][matches.pairs["rank"] == NEIGHBOURS - 1]
        return [(log_tracks_of(matches), distance) for distance in np.log(last)]

    log_tracks, distances = np.array(gathered(farthest, present(CATALOGS)[::5])).T
    slope = np.polyfit(log_tracks, distances, 1)[0]
    constant = np.quantile(distances - slope * log_tracks, REFERENCE_QUANTILE)
    return replace(calibration, reference=np.array([constant, slope]))


def fit_match(calibration: Calibration) -> Calibration:
    """Votes alone should put the right object first, from few features."""

    def contests(trial: Trial) -> Iterator[Contest]:
        matches, answers = matched(trial, 120)
        for rows in (np.arange(24), np.arange(1, 120, 5)):
            part = part_of(matches, rows)
            weighed = weigh_matches(part, Options((trial.query.size,)), calibration)
            keys = part.pairs["object"][np.unique(weighed.objects, return_index=True)[1]]
            if len(keys):
                nothing = np.zeros((len(keys), 0))
                yield Contest(weighed.predictors, weighed.objects, nothing, np.isin(keys, answers))

    found = gathered(contests, [*present((10, *WHOLE_CATALOGS)), *off_centre(True)])
    return replace(
        calibration, match=fit_contests(found, _start(MATCH_PREDICTORS), _bounds(MATCH_PREDICTORS))
    )


def fit_llrs(calibration: Calibration) -> Calibration:
    """A fit of the right object should beat the others, and a last entrant that stands for none."""

    def contests(trial: Trial) -> Iterator[Contest]:
        matches, answers = matched(trial, CHECKPOINTS[5])
        options = Options((trial.query.size,))
        for rows in (*map(np.arange, CHECKPOINTS[:4] + CHECKPOINTS[5:6]), np.arange(2, 248, 6)):
            part = part_of(matches, rows)
            fits = fit_views(part, weigh_matches(part, options, calibration), options, calibration)
            count, right = len(fits.objects), np.isin(fits.objects, answers)
            predictors = np.zeros((count + 1, len(FIT_PREDICTORS) + 3))
            predictors[:-1, :-3] = fits.predictors
            predictors[-1, -3:] = 1, log_features_of(part), np.log(part.object_count)
            owners = np.repeat(np.arange(count), np.diff(fits.bounds))
            yield Contest(
                fits.inlier_predictors, owners, predictors, np.append(right, not right.any())
            )

    trials = [
        *present((1, *WHOLE_CATALOGS)),
        *absent((1, *WHOLE_CATALOGS))[::2],
        *off_centre(True, False),
    ]
    names = (*INLIER_PREDICTORS, *FIT_PREDICTORS, "constant", "constant", "constant")
    start = np.concatenate([_start(INLIER_PREDICTORS), np.zeros(len(FIT_PREDICTORS) + 3)])
    found = fit_contests(gathered(contests, trials), start, _bounds(names))
    return replace(
        calibration, inlier=found[: len(INLIER_PREDICTORS)], fit=found[len(INLIER_PREDICTORS) : -3]
    )


def fit_verdict(calibration: Calibration) -> Calibration:
    """Tell right answers from wrong ones, then raise the bars until few streams ever cross them."""
    kinds = (1, 10, *WHOLE_CATALOGS)
    trials = [*present(kinds)[::2], *absent(kinds), *off_centre(True, False), *branded()]
    streams = on_all_cores(partial(_stream, calibration), trials)
    return fit_tests(calibration, trials, streams)


def fit_tests(calibration: Calibration, trials: list[Trial], streams: list[Stream]) -> Calibration:
    predictors = np.array([predictors for stream in streams for predictors, _ in stream])
    right = np.array([right for stream in streams for _, right in stream])
    trial_of = np.repeat(np.arange(len(trials)), [len(stream) for stream in streams])
    real = np.array([trial.photo_set != "branded" for trial in trials])[trial_of]
    weights = np.where(right, 1.0, WRONG_WEIGHT)

    def bar(test: Floats, other: Floats, cases: Sequence[str]) -> float:
        """What to take from `test`, so that few of `cases` pass both it and the `other`."""
        highest, passed = np.full(len(trials), _NEVER), predictors @ other > 0
        np.maximum.at(highest, trial_of[passed], predictors[passed] @ test)
        groups = defaultdict(list)
        for trial, acceptance in zip(trials, highest, strict=True):
            if not trial.present and case_of(trial) in cases:
                groups[case_of(trial), trial.kind].append(acceptance)
        return max(0, *(np.quantile(groups[key], 1 - FALSE_ACCEPTS[key[0]]) for key in groups))

    not_chance = fit_logistic(predictors, right, weights * real, _bounds(VERDICT_PREDICTORS))
    contested = (predictors @ not_chance > 0) & (right | ~real)
    bounds = [_MARK_BOUNDS.get(name, (0, 0)) for name in VERDICT_PREDICTORS]
    not_mark = fit_logistic(predictors, right, weights * contested, bounds)
    not_mark[0] -= bar(not_mark, not_chance, ["branded"])
    # Only now is it known which strong, wrong agreement is the other test's to refuse.
    not_chance = fit_logistic(
        predictors, right, weights * real * (predictors @ not_mark > 0), _bounds(VERDICT_PREDICTORS)
    )
    not_chance[0] -= bar(not_chance, not_mark, ["strangers", "look-alikes"])
    return replace(calibration, not_chance=not_chance, not_mark=not_mark)


def _stream(calibration: Calibration, trial: Trial) -> Stream:
    """At each checkpoint, the best object's predictors, and whether it is right."""
    matches, answers = matched(trial, None)
    options, stream = Options((trial.query.size,)), []
    for count in sorted({min(count, len(matches.features)) for count in CHECKPOINTS}):
        part = part_of(matches, np.arange(count))
        fits = fit_views(part, weigh_matches(part, options, calibration), options, calibration)
        best, scores = tally(
            fits.objects, fits.priors, fits.correspondences, fits.llrs, fits.bounds, count
        )
        if 0 not in worth_a_test(best, scores, fits.priors, fits.bounds):
            continue
        predictors = verdict_predictors(part, fits, best[0], scores[0])
        if count == len(matches.features) or not is_premature(predictors, count):
            stream.append((predictors, fits.objects[best[0]] in answers))
    return stream


def _start(predictors: Sequence[str]) -> Floats:
    return np.array([_START.get(name, 0.0) for name in predictors])


def _bounds(predictors: Sequence[str]) -> Bounds:
    return [
        (None, None) if n in _FREE else (None, 0) if n in _AGAINST else (0, None)
        for n in predictors
    ]


if __name__ == "__main__":
    main()
