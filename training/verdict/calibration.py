"""The coefficients that weigh matches and inliers, fitted so that the right object ranks first."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from benchmarks import photo_sets
from benchmarks.synthetic_objects import mirrored
from benchmarks.trials import Trial, on_all_cores, received
from bestfirst_common.geometry.calibration import PREDICTORS, Calibration
from bestfirst_common.geometry.fits import fit_views, log_features_of
from bestfirst_common.geometry.match_weights import log_tracks_of, weigh_matches
from bestfirst_common.index.matches import Matches
from bestfirst_common.methods.auto import NEIGHBOURS
from bestfirst_proto.arrays import Floats, Ints, Records
from bestfirst_proto.codec import project
from bestfirst_proto.limits import CHECKPOINTS
from bestfirst_proto.options import Options
from training.verdict.regression import Bounds, Contest, fit_contests

REFERENCE_QUANTILE = 0.2
"""The share of features whose farthest neighbour is nearer than the reference distance."""

# A predictor may only pull the way that its meaning says, so that no quirk of a set is learned.
_FREE = ("constant", "log_tracks", "log_features")
_AGAINST = (
    *("feature_burst", "track_burst", "misalignment", "uncertainty", "scale_error"),
    *("shared_patch", "crowding"),
)
_START = {"constant": -3.0, "contrast": 10.0}
_NAMES = {group: list(record.names or ()) for group, record in PREDICTORS.items()}


def calibrate(trials: Sequence[Trial]) -> dict[str, Any]:
    """The contents of calibration.json. Each step builds on the one before."""
    zeros = {group: np.zeros(len(names)) for group, names in _NAMES.items()}
    calibration = Calibration(**zeros, mirror=_fit_mirror())
    # No coefficient can rank one edition above another, or find a mirror image.
    trials = [t for t in trials if t.group not in ("volumes", "colourways", "mirrored")]
    for step in (_fit_reference, _fit_match, _fit_inliers):
        calibration = step(calibration, trials)
    named = {
        group: dict(zip(names, getattr(calibration, group).round(3).tolist(), strict=True))
        for group, names in _NAMES.items()
    }
    return named | {"mirror": calibration.mirror.round(3).tolist()}


def _fit_mirror() -> Floats:
    queries = [query for query in photo_sets.queries("strangers") if query.tuning]
    vectors = np.vstack([received(query, 248).vectors for query in queries])
    flipped = np.vstack([project(mirrored(query.features[:248]).descriptors) for query in queries])
    return np.asarray(np.linalg.lstsq(np.c_[vectors, np.ones(len(vectors))], flipped)[0])


def _fit_reference(calibration: Calibration, trials: Sequence[Trial]) -> Calibration:
    def farthest(trial: Trial) -> list[tuple[float, float]]:
        matches, _ = _matched(trial, 32)
        last = matches.pairs["distance"][matches.pairs["rank"] == NEIGHBOURS - 1]
        return [(log_tracks_of(matches), distance) for distance in np.log(last + 1)]

    log_tracks, distances = np.array(_gathered(farthest, [t for t in trials if t.present][::5])).T
    slope = np.polyfit(log_tracks, distances, 1)[0]
    constant = np.quantile(distances - slope * log_tracks, REFERENCE_QUANTILE)
    return replace(calibration, reference=np.array([constant, slope]).round(3))


def _fit_match(calibration: Calibration, trials: Sequence[Trial]) -> Calibration:
    """Votes alone should put the right object first, from few features."""

    def contests(trial: Trial) -> Iterator[Contest]:
        matches, answers = _matched(trial, 120)
        for rows in (np.arange(24), np.arange(1, 120, 5)):
            part = _part_of(matches, rows)
            weighed = weigh_matches(part, Options((trial.query.size,)), calibration)
            keys = part.pairs["object"][np.unique(weighed.objects, return_index=True)[1]]
            if len(keys):
                nothing, is_right = np.zeros((len(keys), 0)), np.isin(keys, answers)
                yield Contest(_matrix(weighed.predictors), weighed.objects, nothing, is_right)

    found = _gathered(contests, [trial for trial in trials if trial.present and trial.kind != 1])
    names = _NAMES["match"]
    return replace(calibration, match=fit_contests(found, _start(names), _bounds(names)))


def _fit_inliers(calibration: Calibration, trials: Sequence[Trial]) -> Calibration:
    """A fit of the right object should beat the others, and a last entrant that stands for none."""

    def contests(trial: Trial) -> Iterator[Contest]:
        matches, answers = _matched(trial, CHECKPOINTS[5])
        options = Options((trial.query.size,))
        for rows in (*map(np.arange, CHECKPOINTS[:4] + CHECKPOINTS[5:6]), np.arange(2, 248, 6)):
            part = _part_of(matches, rows)
            fits = fit_views(part, weigh_matches(part, options, calibration), options, calibration)
            count, is_right = len(fits.objects), np.isin(fits.objects, answers)
            predictors = np.zeros((count + 1, len(_NAMES["fit"]) + 3))
            predictors[:-1, :-3] = _matrix(fits.predictors)
            predictors[-1, -3:] = 1, log_features_of(part), np.log(part.object_count)
            owners = np.repeat(np.arange(count), np.diff(fits.bounds))
            is_right = np.append(is_right, not is_right.any())
            yield Contest(_matrix(fits.inlier_predictors), owners, predictors, is_right)

    # Same-design strangers have true inliers. Refusing them is for the verdict's model.
    absent = [t for t in trials if not t.present and t.photo_set in photo_sets.SETS]
    found = _gathered(contests, [*(t for t in trials if t.present), *absent][::2])
    inlier, fit = _NAMES["inlier"], _NAMES["fit"]
    start = np.concatenate([_start(inlier), np.zeros(len(fit) + 3)])
    values = fit_contests(found, start, _bounds([*inlier, *fit, *["constant"] * 3]))
    return replace(calibration, inlier=values[: len(inlier)], fit=values[len(inlier) : -3])


def _matched(trial: Trial, count: int) -> tuple[Matches, list[int]]:
    """The matches of the query's first features, and the keys of its right objects."""
    catalog = trial.catalog()
    answers = [key for key, name in enumerate(catalog.names) if name in trial.query.answers]
    return catalog.index.nearest(received(trial.query, count), NEIGHBOURS), answers


def _part_of(matches: Matches, rows: Ints) -> Matches:
    """As if the query had only those of `rows` that it has."""
    rows = rows[rows < len(matches.features)]
    renumbered = np.full(len(matches.features), -1)
    renumbered[rows] = np.arange(len(rows))
    pairs = matches.pairs.compress(renumbered[matches.pairs["feature"]] >= 0)
    pairs["feature"] = renumbered[pairs["feature"]]
    return replace(matches, features=matches.features[rows], pairs=pairs)


def _gathered[T](function: Callable[[Trial], Iterable[T]], trials: Sequence[Trial]) -> list[T]:
    return [item for items in on_all_cores(lambda t: list(function(t)), trials) for item in items]


def _matrix(records: Records) -> Floats:
    return records.view(np.float64).reshape(len(records), len(records.dtype))


def _start(names: Sequence[str]) -> Floats:
    return np.array([_START.get(name, 0.0) for name in names])


def _bounds(names: Sequence[str]) -> Bounds:
    return [
        (None, None) if n in _FREE else (None, 0) if n in _AGAINST else (0, None) for n in names
    ]
