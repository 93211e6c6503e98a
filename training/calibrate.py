"""Fit the coefficients of `auto` on the tuning half: `python -m training.calibrate`.

Run it whenever the codec or a cue changes. Each step builds on the one before.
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
    VERDICT_CUES,
    Cues,
    is_premature,
    verdict_cues,
    worth_a_test,
)
from bestfirst_common.geometry.fits import FIT_CUES, INLIER_CUES, fit_views, log_features_of, tally
from bestfirst_common.geometry.match_weights import (
    CALIBRATION_FILE,
    MATCH_CUES,
    REFERENCE_CUES,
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

Stream = list[tuple[Cues, bool]]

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
FALSE_ACCEPTS = {"strangers": 0.003, "look-alikes": 0.012, "branded": 0.015}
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
    **dict.fromkeys(("beyond_band", "inner", "beyond_mark"), (0, None)),
    **dict.fromkeys(("earned", "agreeing", "unexplained"), (None, 0)),
}
_NEVER = -100.0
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
                yield Contest(weighed.cues, weighed.objects, nothing, np.isin(keys, answers))

    found = gathered(contests, [*present((10, *WHOLE_CATALOGS)), *off_centre(True)])
    return replace(calibration, match=fit_contests(found, _start(MATCH_CUES), _bounds(MATCH_CUES)))


def fit_gains(calibration: Calibration) -> Calibration:
    """A fit of the right object should beat the others, and a last entrant that stands for none."""

    def contests(trial: Trial) -> Iterator[Contest]:
        matches, answers = matched(trial, CHECKPOINTS[5])
        options = Options((trial.query.size,))
        for rows in (*map(np.arange, CHECKPOINTS[:4] + CHECKPOINTS[5:6]), np.arange(2, 248, 6)):
            part = part_of(matches, rows)
            fits = fit_views(part, weigh_matches(part, options, calibration), options, calibration)
            count, right = len(fits.objects), np.isin(fits.objects, answers)
            cues = np.zeros((count + 1, len(FIT_CUES) + 3))
            cues[:-1, :-3] = fits.cues
            cues[-1, -3:] = 1, log_features_of(part), np.log(part.object_count)
            owners = np.repeat(np.arange(count), np.diff(fits.bounds))
            yield Contest(fits.inlier_cues, owners, cues, np.append(right, not right.any()))

    trials = [
        *present((1, *WHOLE_CATALOGS)),
        *absent((1, *WHOLE_CATALOGS))[::2],
        *off_centre(True, False),
    ]
    names = (*INLIER_CUES, *FIT_CUES, "constant", "constant", "constant")
    start = np.concatenate([_start(INLIER_CUES), np.zeros(len(FIT_CUES) + 3)])
    found = fit_contests(gathered(contests, trials), start, _bounds(names))
    return replace(calibration, inlier=found[: len(INLIER_CUES)], fit=found[len(INLIER_CUES) : -3])


def fit_verdict(calibration: Calibration) -> Calibration:
    """Tell right answers from wrong ones, then raise the bars until few streams ever cross them."""
    kinds = (1, 10, *WHOLE_CATALOGS)
    trials = [*present(kinds)[::2], *absent(kinds), *off_centre(True, False), *branded()]
    streams = on_all_cores(partial(_stream, calibration), trials)
    return fit_tests(calibration, trials, streams)


def fit_tests(calibration: Calibration, trials: list[Trial], streams: list[Stream]) -> Calibration:
    cues = np.array([cues for stream in streams for cues, _ in stream])
    right = np.array([right for stream in streams for _, right in stream])
    trial_of = np.repeat(np.arange(len(trials)), [len(stream) for stream in streams])
    real = np.array([trial.photo_set != "branded" for trial in trials])[trial_of]
    weights = np.where(right, 1.0, WRONG_WEIGHT)

    def bar(test: Floats, other: Floats, cases: Sequence[str]) -> float:
        """What to take from `test`, so that few of `cases` pass both it and the `other`."""
        highest, passed = np.full(len(trials), _NEVER), cues @ other > 0
        np.maximum.at(highest, trial_of[passed], cues[passed] @ test)
        groups = defaultdict(list)
        for trial, sureness in zip(trials, highest, strict=True):
            if not trial.present and case_of(trial) in cases:
                groups[case_of(trial), trial.kind].append(sureness)
        return max(0, *(np.quantile(groups[key], 1 - FALSE_ACCEPTS[key[0]]) for key in groups))

    not_chance = fit_logistic(cues, right, weights * real, _bounds(VERDICT_CUES))
    contested = (cues @ not_chance > 0) & (right | ~real)
    bounds = [_MARK_BOUNDS.get(name, (0, 0)) for name in VERDICT_CUES]
    not_mark = fit_logistic(cues, right, weights * contested, bounds)
    not_mark[0] -= bar(not_mark, not_chance, ["branded"])
    # Only now is it known which strong, wrong agreement is the other test's to refuse.
    not_chance = fit_logistic(
        cues, right, weights * real * (cues @ not_mark > 0), _bounds(VERDICT_CUES)
    )
    not_chance[0] -= bar(not_chance, not_mark, ["strangers", "look-alikes"])
    return replace(calibration, not_chance=not_chance, not_mark=not_mark)


def _stream(calibration: Calibration, trial: Trial) -> Stream:
    """At each checkpoint, the best object's cues, and whether it is right."""
    matches, answers = matched(trial, None)
    options, stream = Options((trial.query.size,)), []
    for count in sorted({min(count, len(matches.features)) for count in CHECKPOINTS}):
        part = part_of(matches, np.arange(count))
        fits = fit_views(part, weigh_matches(part, options, calibration), options, calibration)
        best, scores = tally(fits.objects, fits.priors, fits.links, fits.gains, fits.bounds, count)
        if 0 not in worth_a_test(best, scores, fits.priors, fits.bounds):
            continue
        cues = verdict_cues(part, fits, best[0], scores[0])
        if count == len(matches.features) or not is_premature(cues, count):
            stream.append((cues, fits.objects[best[0]] in answers))
    return stream


def _start(cues: Sequence[str]) -> Floats:
    return np.array([_START.get(name, 0.0) for name in cues])


def _bounds(cues: Sequence[str]) -> Bounds:
    return [(None, None) if n in _FREE else (None, 0) if n in _AGAINST else (0, None) for n in cues]


if __name__ == "__main__":
    main()
