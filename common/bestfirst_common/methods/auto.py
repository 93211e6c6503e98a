"""Method `auto`: soft matches that count only where they pass the estimated geometry.

As in Wu, Li and Flierl, the first features are a training sequence for the fits, and later matches
are tested against them. Unlike theirs, the fits are made afresh at each checkpoint, so that an
object that shows up late is found too.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bestfirst_common.geometry.calibration import Calibration
from bestfirst_common.geometry.evidence import CANDIDATE, Evidence, gather_evidence, new_inliers
from bestfirst_common.geometry.match_weights import extents
from bestfirst_common.index.matches import Index, Matches
from bestfirst_common.methods.method import History, Method, ObjectScores, Verification
from bestfirst_common.scoring.verdict import scores_of
from bestfirst_proto.arrays import Floats, Ints
from bestfirst_proto.codec import LENGTH
from bestfirst_proto.features import Received
from bestfirst_proto.options import Options

NEIGHBOURS = 16
"""The tracks kept for each feature. More find fainter matches, and take longer to test."""

CALIBRATION = Calibration.read()


@dataclass(frozen=True)
class Inliers:
    """The matches since the last checkpoint that agree with a kept fit."""

    objects: Ints
    llrs: Floats


def match(index: Index, features: Received, options: Options) -> Matches:
    return index.nearest(features, NEIGHBOURS, options.tag)


class Verifier:
    def __init__(self, options: Options, calibration: Calibration = CALIBRATION) -> None:
        self._options, self._calibration = options, calibration
        self._history = History()
        self._kept = np.empty(0, CANDIDATE)
        self._best_llrs: dict[int, float] = {}

    def __call__(
        self, matches: Matches, mirrored: Sequence[Matches], is_last: bool
    ) -> Verification[Inliers]:
        evidence = [self._fit(so_far) for so_far in self._history.add(matches, is_last)]
        for one in evidence:
            self._kept = one.candidates
            self._best_llrs[one.feature_count] = float(one.candidates["llr"].max(initial=0))
        for one in map(self._fit, mirrored):
            if one.candidates["llr"].max(initial=0) > (llr := self._best_llrs[one.feature_count]):
                evidence.append(_flipped_back(one, llr, self._options))
        evidence.sort(key=lambda one: one.feature_count)
        new = self._history.since_checkpoint(matches)
        inliers = new_inliers(self._kept, new.pairs, new.features.keypoints, new.features.photos)
        return Verification(Inliers(*inliers), tuple(evidence))

    def _fit(self, matches: Matches) -> Evidence:
        return gather_evidence(matches, self._options, self._calibration)


def score(running: ObjectScores, verified: Verification[Inliers]) -> ObjectScores:
    for evidence in verified.evidence:
        if not evidence.mirrored:
            scores = scores_of(evidence)
            order = np.argsort(-scores, kind="stable")
            running = ObjectScores(evidence.candidates["object"][order], scores[order])
    new = verified.own
    return running.plus(new.objects, new.llrs) if len(new.objects) else running


def mirror(
    features: Received, options: Options, calibration: Calibration = CALIBRATION
) -> Received:
    """The codec's vector of a flipped SIFT descriptor is close to linear in the original's."""
    vectors = (
        np.einsum("ni,ij->nj", features.vectors, calibration.mirror[:-1]) + calibration.mirror[-1]
    )
    vectors *= LENGTH / np.linalg.norm(vectors, axis=1, keepdims=True)
    keypoints = features.keypoints.copy()
    keypoints[:, 0] = extents(options)[features.photos, 0] - keypoints[:, 0]
    keypoints[:, 3] = (np.pi - keypoints[:, 3]) % (2 * np.pi)
    return replace(
        features,
        keypoints=keypoints,
        positions=np.full_like(features.positions, np.nan),
        vectors=vectors.clip(-127, 127).round().astype(np.int8),
    )


def _flipped_back(evidence: Evidence, unmirrored_llr: float, options: Options) -> Evidence:
    """The evidence of the mirror image, in the coordinates of the photo as it is."""
    candidates = evidence.candidates
    widths, fits = extents(options)[candidates["photo"], 0], candidates["query_from_view"]
    fits[:, 0] = widths[:, None] * fits[:, 2] - fits[:, 0]
    candidates["centroid"] = widths - candidates["centroid"].conj()
    evidence.inliers["query"] = (
        np.repeat(widths, candidates["inliers"]) - evidence.inliers["query"].conj()
    )
    return replace(evidence, unmirrored_llr=unmirrored_llr)


AUTO = Method(match, Verifier, score, mirror)
