"""When a query ends, and how: the model's threshold, and the choice among objects in view."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bestfirst_common.geometry.evidence import Evidence
from bestfirst_common.geometry.planarity import FLAT, SHAPES, SOLID, UNKNOWN
from bestfirst_common.geometry.pose import Pose
from bestfirst_common.scoring.assessment import WORTH_A_LOOK, Assessment, Assessor
from bestfirst_common.scoring.editions import tell_apart
from bestfirst_common.scoring.patches import Asking
from bestfirst_proto.arrays import Floats
from bestfirst_proto.options import Options
from bestfirst_proto.updates import Shape, Verdict

PATIENCE = 248
"""The features to wait for when the model is not certain, or when more may show a more central
object, its shape, or its edition."""
PLAUSIBLE = 0.3
"""A candidate of this confidence is no answer, but another cannot be preferred to it."""
BEYOND_A_MARK = 1.0
"""A logo's features tend to come first. Without pixels, a match needs this llr elsewhere."""
PICTURE_SHARE = 0.15
"""An object and a picture of it each have at least this share of the other's llr."""
SURELY_FLAT = 30
"""With fewer matched points, a plane may be just the best-lit face of a box."""


@dataclass(frozen=True)
class Detection:
    """An object and where it is. Coordinates are in units of a photo's longer side."""

    object: int
    score: float
    confidence: float
    view: int
    photo: int
    """The query photo that `query_from_view` leads to."""
    query_from_view: Floats
    """(3, 3)."""
    mirrored: bool
    shape: Shape
    pairs: Floats | None
    """(k, 4), on request: x and y in the query, then x and y in the view."""
    pose: Pose | None = None


@dataclass(frozen=True)
class Ranking:
    objects: list[int]
    """The keys of at most `Options.top` objects, best first."""
    scores: list[float]
    verdict: Verdict = "searching"
    confidence: float = 0.0
    """That the answer is right or, with no answer, the first of `objects`."""
    detections: tuple[Detection, ...] = ()
    """The objects in view, most central first. The first is the answer of a `match`."""
    ties: tuple[Detection, ...] = ()
    """Copies of the answer; or, if the verdict is `ambiguous`, all that it may be."""
    out_of_budget: bool = False


@dataclass(frozen=True)
class _Place:
    """What the photo shows in one place: one of `choices`, if the first is confident enough."""

    row: int
    choices: Sequence[Assessment]
    is_ambiguous: bool = False
    shape: int = UNKNOWN
    is_by_shape: bool = False
    """Whether an object and a picture of it are here, so that only the shape could choose."""


class Judge:
    """Decides one query. It reads `evidence` in order, so batching cannot change its verdict."""

    def __init__(self, assessor: Assessor, options: Options) -> None:
        self._assessor, self._model, self._options = assessor, assessor.model, options
        self.evidence: list[Evidence] = []
        self.is_complete = False
        self.confidence = 0.0
        """In the first candidate, at the latest checkpoint that has been judged."""
        self._shapeless: Ranking | None = None
        """An answer that waits for its shape to show. The wait must not lose it."""

    def decide(self) -> Asking[Ranking]:
        if self._options.stops_early:
            return (yield from self.first_verdict())
        while not self.is_complete:
            yield None
        last = yield from self._last_verdict()
        if last.verdict == "no_match":
            # Weak features can drown a faint object, and more bytes must not lose a verdict.
            first = yield from self.first_verdict()
            return last if first.verdict == "no_match" else first
        return last

    def first_verdict(self) -> Asking[Ranking]:
        judged = 0
        while judged < len(self.evidence) or not self.is_complete:
            if judged == len(self.evidence):
                yield None
                continue
            evidence, judged = self.evidence[judged], judged + 1
            ranking = yield from self._judge(evidence, evidence.feature_count >= PATIENCE)
            if ranking.verdict in ("match", "ambiguous"):
                return ranking
            may_show_shape = evidence.brings_positions and evidence.feature_count < PATIENCE
            if self._shapeless and not (may_show_shape or evidence.mirrored):
                return self._shapeless
            if ranking.verdict == "no_match":
                return ranking
        last = yield from self._last_verdict()
        return self._shapeless if self._shapeless and last.verdict == "no_match" else last

    def _last_verdict(self) -> Asking[Ranking]:
        latest = [
            one for one in self.evidence if one.feature_count == self.evidence[-1].feature_count
        ]
        mirrored = [one for one in self.evidence if one.mirrored][-1:]
        rankings = []
        for evidence in (latest[0], *mirrored):
            rankings.append((yield from self._judge(evidence, is_due=True)))
            if rankings[-1].verdict in ("match", "ambiguous"):
                return rankings[-1]
        return replace(rankings[0], verdict="no_match")

    def at_centre(self, evidence: Evidence) -> Asking[Ranking]:
        """The verdict on what covers the photo's centre, and on none of its neighbours."""
        return self._judge(evidence, is_due=True, is_centre_in_doubt=True)

    def _judge(
        self, evidence: Evidence, is_due: bool, is_centre_in_doubt: bool = False
    ) -> Asking[Ranking]:
        """People aim at what they ask about, so the answer is the most central object."""
        candidates, find_all = evidence.candidates, self._options.find_all
        screened = self._assessor.screen(evidence)
        confidences = {one.row: one.confidence for one in screened}
        likely = [row for row, confidence in confidences.items() if confidence >= WORTH_A_LOOK]
        bar = self._model.threshold if is_due else self._model.certain
        accepted: list[_Place] = []
        for row in sorted(likely, key=lambda row: candidates[row]["off_centre"]):
            is_central = candidates[row]["off_centre"] == 0
            if not (find_all or is_central or (is_due and not is_centre_in_doubt)):
                break
            place = yield from self._examine(evidence, row, bar)
            confidences[row] = place.choices[0].confidence
            if confidences[row] >= bar and not _may_be_a_mark(evidence, place):
                accepted.append(place)
                if not find_all:
                    break
            is_centre_in_doubt |= is_central and confidences[row] >= PLAUSIBLE

        if not evidence.mirrored:
            self.confidence = confidences.get(0, 0.0)
        if accepted and (answer := self._settled(evidence, accepted, is_due)):
            return answer
        least = self._model.hopeless.get(evidence.feature_count, 0.0)
        is_hopeless = max(confidences.values(), default=0.0) < least
        verdict: Verdict = "no_match" if is_hopeless else "searching"
        return Ranking(
            *self._ranked(evidence, scores_of(evidence)), verdict, confidences.get(0, 0.0)
        )

    def _settled(self, evidence: Evidence, accepted: list[_Place], is_due: bool) -> Ranking | None:
        """The answer, unless more features may add its shape or its edition."""
        first, is_flat = accepted[0], _is_surely_flat(evidence, accepted[0].row)
        was_tied = self._shapeless and self._shapeless.verdict == "ambiguous"
        if was_tied and not (first.is_by_shape or is_flat):
            # A picture may fit better than its object does, so a later lead proves nothing.
            return self._shapeless if is_due else None
        awaits_shape = evidence.brings_positions and not (first.shape == SOLID or is_flat)
        if is_due or not (first.is_ambiguous or awaits_shape):
            return self._answer(evidence, accepted)
        if not first.is_ambiguous or (len(self._options.sizes) > 1 and not is_flat):
            self._shapeless = self._answer(evidence, accepted)
        return None

    def _examine(self, evidence: Evidence, place: int, bar: float) -> Asking[_Place]:
        rows = np.flatnonzero(evidence.candidates["place"] == place).tolist()
        seen = evidence.candidates["seen_shape"][rows].tolist()
        shape = next((shape for shape in (SOLID, FLAT) if shape in seen), UNKNOWN)
        if by_shape := (yield from self._object_or_picture(evidence, rows, shape)):
            return by_shape
        assessed = yield from self._assessor.assess(evidence, rows)
        best = assessed[0]
        editions = [one for one in assessed if one is best or one.row in best.editions]
        others = [one.row for one in assessed if one is not best and one.row not in best.editions]
        may_be_solid = len(self._options.sizes) > 1 and not _is_surely_flat(evidence, place)
        if others and may_be_solid and best.confidence >= bar:
            # The catalog does not show which of the two is solid, so a better fit proves nothing.
            other, *_ = yield from self._assessor.assess(evidence, others[:1], rows)
            if other.confidence >= self._model.threshold:
                return _Place(place, [best, other], True, shape)
        if len(editions) == 1 or best.confidence < bar:
            return _Place(place, [best], shape=shape)
        left, are_copies = yield from tell_apart(self._assessor, evidence, editions)
        if are_copies:
            left.sort(key=lambda one: evidence.candidates[one.row]["object"])
        choices = [replace(one, confidence=best.confidence) for one in left]
        return _Place(place, choices, not are_copies, shape)

    def _object_or_picture(
        self, evidence: Evidence, rows: list[int], shape: int
    ) -> Asking[_Place | None]:
        """A building and its poster match the same features. Only the shape tells them apart."""
        candidates = evidence.candidates
        llrs = candidates["llr"]
        rows = [row for row in rows if llrs[row] >= PICTURE_SHARE * llrs[rows].max()]
        depths = candidates["depth"][rows].tolist()
        solids = [row for row, depth in zip(rows, depths, strict=True) if depth == max(depths) > 0]
        flats = [row for row in rows if row not in solids]
        if not (solids and flats):
            return None
        solid, *_ = yield from self._assessor.assess(evidence, solids, flats)
        flat, *_ = yield from self._assessor.assess(evidence, flats, solids)
        if min(solid.confidence, flat.confidence) < PLAUSIBLE:
            return None
        choices = sorted([solid, flat], key=lambda one: one.row)
        if shape == SOLID or _is_surely_flat(evidence, rows[0]):
            choices = [solid if shape == SOLID else flat]
        confidence = max(solid.confidence, flat.confidence)
        choices = [replace(one, confidence=confidence) for one in choices]
        return _Place(rows[0], choices, len(choices) > 1, shape, is_by_shape=True)

    def _answer(self, evidence: Evidence, accepted: list[_Place]) -> Ranking:
        candidates, scores = evidence.candidates, scores_of(evidence)
        for place in accepted:
            # What the pixels or the shape ruled out ranks behind what they chose.
            chosen = [one.row for one in place.choices]
            is_beaten = candidates["place"] == place.row
            is_beaten[chosen] = False
            scores[is_beaten] *= min(
                0.9 * scores[chosen].min() / scores[is_beaten].max(initial=1e-9), 1
            )

        def detection(place: _Place, choice: Assessment) -> Detection:
            confidence = choice.confidence / (len(place.choices) if place.is_ambiguous else 1)
            return self.detection(evidence, choice.row, scores[choice.row], confidence, place.shape)

        first = accepted[0]
        choices = [detection(first, choice) for choice in first.choices]
        return Ranking(
            *self._ranked(evidence, scores),
            "ambiguous" if first.is_ambiguous else "match",
            choices[0].confidence,
            tuple(detection(one, one.choices[0]) for one in accepted if not one.is_ambiguous),
            tuple(choices if first.is_ambiguous else choices[1:]),
        )

    def detection(
        self,
        evidence: Evidence,
        row: int,
        score: float,
        confidence: float = 0.0,
        shape: int = UNKNOWN,
    ) -> Detection:
        one, inliers = evidence.candidates[row], evidence.inliers_of(row)
        close = inliers[inliers["is_close"]] if self._options.pairs else None
        return Detection(
            int(one["object"]),
            float(score),
            confidence,
            int(one["view"]),
            int(one["photo"]),
            one["query_from_view"].copy(),
            evidence.mirrored,
            SHAPES[shape],
            None
            if close is None
            else np.stack([close["query"], close["view"]], 1).view(np.float32),
        )

    def _ranked(self, evidence: Evidence, scores: Floats) -> tuple[list[int], list[float]]:
        order = np.argsort(-scores, kind="stable")[: self._options.top]
        return evidence.candidates["object"][order].tolist(), scores[order].tolist()


def scores_of(evidence: Evidence) -> Floats:
    candidates = evidence.candidates
    return np.asarray(candidates["prior"] + candidates["llr"] + candidates["llr_3d"])


def _may_be_a_mark(evidence: Evidence, place: _Place) -> bool:
    has_pixels = np.isfinite(place.choices[0].predictors["detail"][0])
    return not has_pixels and evidence.candidates[place.row]["beyond_mark"] < BEYOND_A_MARK


def _is_surely_flat(evidence: Evidence, row: int) -> bool:
    candidate = evidence.candidates[row]
    return bool(candidate["seen_shape"] == FLAT and candidate["seen_points"] >= SURELY_FLAT)
