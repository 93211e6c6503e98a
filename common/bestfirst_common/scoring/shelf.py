"""Finding every object in a photo: which regions to ask for, and which places are one copy."""

from collections.abc import Generator
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from bestfirst_common.geometry.pixels import Patch
from bestfirst_common.geometry.places import Place, options_of, photo_from_box, regions_of
from bestfirst_common.imaging.patches import corners_of, mapped
from bestfirst_common.scoring.assessment import Assessor
from bestfirst_common.scoring.patches import PICTURE_PIXELS, Asking, Patches, Window, shared_area
from bestfirst_common.scoring.posing import tightened
from bestfirst_common.scoring.verdict import Detection, Judge, Ranking, scores_of
from bestfirst_proto.arrays import Floats
from bestfirst_proto.options import Options
from bestfirst_proto.patches import PatchRequest
from bestfirst_proto.regions import Box, RegionRequest

REGION_FEATURES = 640
"""More find smaller and plainer objects, for more bytes and time."""
LEAST_SPLIT = 560
"""A region of no more pixels a side has no detail left for finer ones: clients see 480 of each."""
LEVELS = 3
"""The photo is halved this many times at most: the last time only if it has small objects."""
SMALL_OBJECT = 1 / 14
"""Of the photo's longer side."""
COVERED = 0.8
"""A region is skipped if the inliers of the objects found so far span this share of it."""
SAME_COPY = 0.5
"""Two fits are of one thing if they overlap by this much."""
BETTER_FIT = 1.5
"""A place that has its object is judged again only for a rival with this many times the score."""


@dataclass(frozen=True, eq=False)
class _Copy:
    """One thing in view. Its polygons are convex, in units of the photo's longer side."""

    detection: Detection
    ties: tuple[Detection, ...]
    outline: Floats
    """Of the object, without the view's plain backdrop."""
    span: Floats
    """The hull of its inliers."""
    score: float
    """The best that its fits have had, before the verdict or since."""

    @cached_property
    def circle(self) -> tuple[complex, float]:
        """The centre and radius of the one around the outline."""
        centre, radius = cv2.minEnclosingCircle(self.outline * 1e4)
        return complex(*centre) / 1e4, radius / 1e4

    def is_same(self, other: _Copy) -> bool:
        if abs(self.circle[0] - other.circle[0]) > self.circle[1] + other.circle[1]:
            return False
        areas = sorted(cv2.contourArea(one.outline) for one in (self, other))
        shared = shared_area(self.outline, other.outline)
        if not shared or shared > SAME_COPY * (sum(areas) - shared):
            return bool(shared)
        # An outline may include background, or be poor far from the inliers.
        is_alike = self.detection.object == other.detection.object or areas[1] < 4 * areas[0]
        least = min(cv2.contourArea(one.span) for one in (self, other))
        return is_alike and shared_area(self.span, other.span) > SAME_COPY * least


class Shelf:
    """Judges the whole photo, and then the places in ever finer regions of it."""

    def __init__(self, assessor: Assessor, options: Options) -> None:
        self._assessor, self._options = assessor, options
        self._inner = replace(options, pairs=True)
        self.judge = Judge(assessor, self._inner)
        """Of the whole photo. It alone sees mirror images."""
        self.places: list[Place] = []
        """Those that are yet to be judged."""
        self._copies: list[_Copy] = []
        self._news: list[Detection] = []
        self._size, self._side = options.sizes[0], max(options.sizes[0])

    def decide(
        self, deciding: Asking[Ranking]
    ) -> Generator[PatchRequest | RegionRequest | None, bytes, Ranking]:
        """`deciding` is the work of `judge`."""
        whole = yield from deciding
        for number, one in enumerate(whole.detections):
            ties = whole.ties if whole.verdict == "match" and not number else ()
            self._keep(self._copy_of(one, ties))
        yield from self._judge_places()
        allowance = self._options.region_bytes
        # With nothing set aside, the budget may have cut the photo's own features short too.
        is_cut_short = not (allowance or self._is_covered((0, 0, *self._size)))
        for level in range(1, LEVELS + 1):
            if not self._is_worth_splitting(level):
                break
            for box in regions_of(self._size, level):
                if self._is_covered(box):
                    continue
                request = RegionRequest(box, REGION_FEATURES)
                if (allowance := allowance - request.cost(self._options.encoding)) < 0:
                    return self._result(whole, is_cut_short=True)
                yield request
                yield from self._judge_places()
        return self._result(whole, is_cut_short or self._assessor.patches.is_spent)

    def news(self) -> tuple[Detection, ...]:
        """The copies found since the last call."""
        news, self._news = self._news, []
        return tuple(map(self._as_asked, news))

    def _is_worth_splitting(self, level: int) -> bool:
        has_small = any(np.ptp(one.outline, axis=0).max() < SMALL_OBJECT for one in self._copies)
        return self._side / 2 ** (level - 1) > LEAST_SPLIT and (level < LEVELS or has_small)

    def _is_covered(self, box: Box) -> bool:
        corners = corners_of(box[2] - box[0], box[3] - box[1]) + box[:2]
        region = (corners / self._side).astype(np.float32)
        covered = sum(shared_area(region, one.span) for one in self._copies)
        return covered > COVERED * cv2.contourArea(region)

    def _judge_places(self) -> Asking[None]:
        places, self.places = self.places, []
        for place in places:
            yield from self._judge_place(place)

    def _judge_place(self, place: Place) -> Asking[None]:
        query_from_box = photo_from_box(place.box) / [[self._side], [self._side], [1]]
        options = options_of(place.box, self._inner)
        patches = _PatchesInBox(self._assessor.patches, options, query_from_box)
        judge = Judge(replace(self._assessor, patches=patches), options)

        def placed(detection: Detection) -> Detection:
            return _moved(tightened(detection, place.evidence, options), query_from_box)

        candidates, scores = place.evidence.candidates, scores_of(place.evidence)
        central = np.flatnonzero((candidates["place"] >= 0) & (candidates["off_centre"] == 0))
        detections = (judge.detection(place.evidence, row, scores[row]) for row in central.tolist())
        fits = {one.object: placed(one) for one in detections}
        if not fits:
            return
        best = self._copy_of(next(iter(fits.values())))
        if known := next((one for one in self._copies if one.is_same(best)), None):
            if own := fits.get(known.detection.object):
                self._refit(known, own)
            if best.detection.score <= BETTER_FIT * max(known.score, own.score if own else 0):
                return
        ranking = yield from judge.at_centre(place.evidence)
        if ranking.verdict == "match":
            found, *ties = map(placed, (ranking.detections[0], *ranking.ties))
            self._keep(self._copy_of(found, tuple(ties)))

    def _keep(self, new: _Copy) -> None:
        same = [one for one in self._copies if one.is_same(new)]
        if all(one.score < new.score for one in same):
            self._copies = [*(one for one in self._copies if one not in same), new]
            if not same:
                self._news.append(new.detection)

    def _refit(self, known: _Copy, fit: Detection) -> None:
        """More inliers give a tighter outline. The verdict on the copy stands."""
        old = known.detection
        verdict = replace(fit, score=old.score, confidence=old.confidence, shape=old.shape)
        new = replace(self._copy_of(verdict, known.ties), score=max(fit.score, known.score))
        is_tighter = len(_pairs(fit)) > len(_pairs(old)) and (fit.pose or not old.pose)
        if is_tighter and new.is_same(known):
            self._copies = [*(one for one in self._copies if not one.is_same(new)), new]

    def _copy_of(self, detection: Detection, ties: tuple[Detection, ...] = ()) -> _Copy:
        span = _hull(_pairs(detection)[:, :2])
        picture = self._assessor.aligner.pictures(detection.object, detection.view, PICTURE_PIXELS)
        outline = span
        if picture:
            whole = corners_of(*picture.pixels.shape[1::-1]) / max(picture.pixels.shape[:2])
            own = whole if picture.outline is None else picture.outline
            outline = _hull(mapped(detection.query_from_view, own))
        return _Copy(detection, ties, outline, span, detection.score)

    def _result(self, whole: Ranking, is_cut_short: bool) -> Ranking:
        if not self._copies:
            ties = tuple(map(self._as_asked, whole.ties))
            return replace(whole, ties=ties, out_of_budget=is_cut_short)
        centre = np.divide(self._size, 2 * self._side)
        copies = sorted(self._copies, key=lambda one: np.hypot(*one.outline.mean(axis=0) - centre))
        scores = dict(zip(whole.objects, whole.scores, strict=True))
        for one in (one.detection for one in copies):
            scores[one.object] = max(scores.get(one.object, 0.0), one.score)
        objects = sorted(scores, key=lambda key: -scores[key])[: self._options.top]
        return Ranking(
            objects,
            [scores[key] for key in objects],
            "match",
            copies[0].detection.confidence,
            tuple(self._as_asked(one.detection) for one in copies),
            tuple(map(self._as_asked, copies[0].ties)),
            is_cut_short,
        )

    def _as_asked(self, detection: Detection) -> Detection:
        return detection if self._options.pairs else replace(detection, pairs=None)


class _PatchesInBox(Patches):
    """The photo's patches, for a judge that sees only a box of it."""

    def __init__(self, patches: Patches, options: Options, query_from_box: Floats) -> None:
        super().__init__(options)
        self._patches, self._query_from_box = patches, query_from_box

    def at(self, window: Window) -> Asking[tuple[Window, Patch] | None]:
        in_photo = replace(window, query_from_patch=self._query_from_box @ window.query_from_patch)
        if not (seen := (yield from self._patches.at(in_photo))):
            return None
        box_from_patch = np.linalg.solve(self._query_from_box, seen[0].query_from_patch)
        return replace(seen[0], query_from_patch=box_from_patch), seen[1]


def _moved(detection: Detection, query_from_box: Floats) -> Detection:
    def moved(rows: Floats) -> Floats:
        return np.hstack([rows[:, :2] * query_from_box[0, 0] + query_from_box[:2, 2], rows[:, 2:]])

    fit, pose = query_from_box @ detection.query_from_view, detection.pose
    pose = replace(pose, points=moved(pose.points)) if pose else None
    return replace(detection, query_from_view=fit, pairs=moved(_pairs(detection)), pose=pose)


def _pairs(detection: Detection) -> Floats:
    assert detection.pairs is not None  # the judges here always give them
    return detection.pairs


def _hull(points: Floats) -> Floats:
    points = np.array(points if len(points) else [[0, 0]], np.float32)
    return np.asarray(cv2.convexHull(points), np.float32).reshape(-1, 2)
