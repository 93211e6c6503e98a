"""A query, from a batch of features to its result.

1. `Quantizer` finds each feature's matches in the index.
2. `Geometry` fits the likeliest views at each checkpoint, tests the matches in between against
   those fits, and reports the evidence for each candidate.
3. `Scorer` keeps the running scores. Its `Judge` gives the verdict, and may ask for a patch of
   pixels first. That comes as a batch of its own, which the other two stages pass on.
   With `find_all`, its `Shelf` goes on to ask for the features of regions of the photo. They come
   as batches too, in which geometry finds the places where an object may be.
4. `findings` puts the outcome in the user's terms: ids, metadata and pixels.

Each stage object serves one query. The services run one stage each, and `Catalog.search` runs them
`in_a_row`. What differs between search methods is in `methods/`.
"""

import weakref
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from bestfirst_common.catalog.cropped_views import in_whole_photo
from bestfirst_common.geometry.pixels import Picture
from bestfirst_common.geometry.places import Place, PlaceFinder
from bestfirst_common.index.matches import Matches, between
from bestfirst_common.methods.auto import AUTO, CALIBRATION
from bestfirst_common.methods.method import Method, ObjectScores, Verification
from bestfirst_common.methods.valle_picard_cord import PAIRWISE, RANSAC, ROTATION, VOTE
from bestfirst_common.methods.wu_li_flierl import EMBEDDED, RERANK_3D, VISUAL
from bestfirst_common.scoring.aligning import Aligner
from bestfirst_common.scoring.assessment import Assessor
from bestfirst_common.scoring.model import Model
from bestfirst_common.scoring.patches import Patches
from bestfirst_common.scoring.posing import pose_fields, with_poses
from bestfirst_common.scoring.shelf import Shelf
from bestfirst_common.scoring.verdict import Detection, Judge, Ranking
from bestfirst_proto.arrays import Floats
from bestfirst_proto.errors import EmptyCatalogError, RequestError
from bestfirst_proto.features import Received
from bestfirst_proto.frames import Batch, Frame
from bestfirst_proto.options import Options
from bestfirst_proto.packing import unpack
from bestfirst_proto.patches import PatchRequest
from bestfirst_proto.regions import Box, RegionRequest
from bestfirst_proto.scope import unknown_tag
from bestfirst_proto.updates import Rows

if TYPE_CHECKING:  # geometry's service does without SQLAlchemy
    from bestfirst_common.catalog.directory import Directory

METHODS: dict[str, Method[Any]] = {
    "auto": AUTO,
    "embedded": EMBEDDED,
    "visual": VISUAL,
    "rerank3d": RERANK_3D,
    "vote": VOTE,
    "rotation": ROTATION,
    "ransac": RANSAC,
    "pairwise": PAIRWISE,
}


MIRROR_CHECKPOINTS = (64, 248)
"""The photo's mirror image is tried at these. Most queries end before the first."""

StoredPictures = Callable[[int, int, int, int], Picture | None]
"""As `Directory.picture`."""
_shipped_model = cache(Model.read)


@dataclass(frozen=True)
class Matched:
    matches: Matches
    mirrored: tuple[Matches, ...]
    """Those of the mirror image, from the query's first feature up to a checkpoint."""
    change: int
    """The change number of the catalog's snapshot that this query sees."""
    last: bool
    region: Box | None = None


@dataclass(frozen=True)
class Verified:
    verification: Verification[Any]
    change: int
    last: bool
    region: Box | None = None
    places: tuple[Place, ...] = ()


@dataclass(frozen=True)
class Scored:
    ranking: Ranking
    change: int
    request: PatchRequest | RegionRequest | None = None
    found: tuple[Detection, ...] = ()
    """With `find_all`: the copies that this batch brought to light."""


def method_named(name: str) -> Method[Any]:
    if name not in METHODS:
        raise RequestError(f"There is no method {name!r}; choose from {', '.join(METHODS)}.")
    return METHODS[name]


def _is_shelf(options: Options) -> bool:
    """Several photos are of one object, and a published method confirms only its first."""
    return options.find_all and len(options.sizes) == 1 and method_named(options.method).has_verdict


class Quantizer:
    """Finds each feature's matches, in one snapshot of the index throughout."""

    def __init__(self, snapshot: Any, options: Options) -> None:
        self._method = method_named(options.method)
        if not snapshot.object_count:
            raise EmptyCatalogError("The catalog is empty; add photos with `bestfirst add`.")
        if options.tag is not None and not snapshot.counts(options.tag)[0]:
            raise unknown_tag(options.tag, snapshot.tags() if options.may_list_tags else ())
        self._snapshot, self._options = snapshot, options
        self._features: list[Received] = []
        self._count = 0

    def __call__(self, batch: Batch) -> Matched | Batch:
        if batch.pixels:
            return batch
        options = self._options
        if self._method.needs_3d and batch.number == 0 and not batch.positions:
            raise RequestError(
                f"Method {options.method!r} needs 3D positions and this query has none; give two "
                "overlapping photos from different places with --multi-view, or use 'auto'."
            )
        if max(batch.photos, default=0) >= len(options.sizes):
            raise RequestError("A feature names a photo whose size the query did not state.")
        features = unpack(batch.features, options.encoding, batch.positions, batch.photos)
        matches = self._method.match(self._snapshot, features, options)
        mirrored = () if batch.region else self._match_mirrored(features, batch.last)
        return Matched(matches, mirrored, self._snapshot.change, batch.last, batch.region)

    def _match_mirrored(self, features: Received, is_last: bool) -> tuple[Matches, ...]:
        method, options, before = self._method, self._options, self._count
        self._count += len(features)
        if method.mirror is None or before >= MIRROR_CHECKPOINTS[-1]:
            return ()
        self._features.append(features)
        due = [size for size in MIRROR_CHECKPOINTS if before < size <= self._count]
        if is_last and self._count < MIRROR_CHECKPOINTS[0]:
            due = [self._count]
        mirrored = (method.mirror(Received.join(self._features)[:size], options) for size in due)
        return tuple(method.match(self._snapshot, features, options) for features in mirrored)


class Geometry:
    """Keeps a query's fits. The checkpoints double, so all the refits cost twice the last one."""

    def __init__(self, options: Options) -> None:
        self._verify = method_named(options.method).verifier(options)
        self._places = PlaceFinder(options, CALIBRATION) if _is_shelf(options) else None

    def __call__(self, matched: Matched | Batch) -> Verified | Batch:
        if isinstance(matched, Batch):
            return matched
        matches, region, last = matched.matches, matched.region, matched.last
        places = self._places.add(matches, region, last) if self._places else ()
        own = between(matches, 0, 0) if region else matches
        verification = self._verify(own, matched.mirrored, last)
        return Verified(verification, matched.change, last, region, places)


class Scorer:
    """Keeps the running scores, and lets the judge go as far as evidence and pixels allow."""

    def __init__(
        self, options: Options, pictures: StoredPictures, model: Model | None = None
    ) -> None:
        self._method, self._top = method_named(options.method), options.top
        own = weakref.proxy(self)  # in a cycle, the query's pixels would outlive it
        assessor = Assessor(
            model or _shipped_model(),
            Aligner(lambda key, view, longest: pictures(key, view, longest, own._change)),
            Patches(options),
        )
        self._shelf = Shelf(assessor, options) if _is_shelf(options) else None
        self._judge = self._shelf.judge if self._shelf else Judge(assessor, options)
        deciding = with_poses(self._judge, options) if options.pose else self._judge.decide()
        self._deciding = self._shelf.decide(deciding) if self._shelf else deciding
        self._running = ObjectScores()
        self._awaited: PatchRequest | RegionRequest | None = None
        self._result: Scored | None = None

    def __call__(self, verified: Verified | Batch) -> Scored:
        if self._result:  # the batch was on its way when the verdict came
            return self._result
        awaited, shelf = self._awaited, self._shelf
        pixels = verified.pixels if isinstance(verified, Batch) else b""
        if pixels and not isinstance(awaited, PatchRequest):
            raise RequestError("A batch has pixels that the server did not ask for.")
        if verified.region != (awaited.box if isinstance(awaited, RegionRequest) else None):
            raise RequestError("A batch is not of the region that the server asked for.")
        if isinstance(verified, Verified):
            self._take(verified)
        request = None
        if pixels or verified.region or not awaited:
            try:
                deciding = self._deciding
                request = self._awaited = deciding.send(pixels) if pixels else next(deciding)
            except StopIteration as end:
                ranking = end.value if self._method.has_verdict else self._confirmed(end.value)
                self._result = Scored(ranking, self._change)
                return self._result
        found = shelf.news() if shelf else ()
        return Scored(self._ranking(self._judge.confidence), self._change, request, found)

    def _take(self, verified: Verified) -> None:
        self._change = verified.change
        self._running = self._method.score(self._running, verified.verification)
        self._judge.evidence += verified.verification.evidence
        self._judge.is_complete |= verified.last
        if self._shelf:
            self._shelf.places += verified.places

    def _ranking(self, confidence: float) -> Ranking:
        objects, scores = self._running.objects[: self._top], self._running.scores[: self._top]
        return Ranking(objects.tolist(), scores.tolist(), "searching", confidence)

    def _confirmed(self, witness: Ranking) -> Ranking:
        """A published method's own ranking, with the verdict on its first object."""
        own = self._ranking(0.0)
        answers = (*witness.detections[:1], *witness.ties)
        if not (first := next((one for one in answers if [one.object] == own.objects[:1]), None)):
            return replace(own, verdict="no_match")
        if witness.verdict == "ambiguous":
            return replace(witness, objects=own.objects, scores=own.scores)
        ties = tuple(one for one in answers if one is not first)
        detections = (replace(first, score=own.scores[0]),)
        return Ranking(own.objects, own.scores, "match", first.confidence, detections, ties)


def in_a_row(
    snapshot: Any, options: Options, pictures: StoredPictures, model: Model | None = None
) -> Callable[[Batch], Scored]:
    """All three stages of one query, in this process."""
    quantizer, geometry = Quantizer(snapshot, options), Geometry(options)
    scorer = Scorer(options, pictures, model)
    return lambda batch: scorer(geometry(quantizer(batch)))


def findings(scored: Scored, options: Options, directory: Directory) -> Frame:
    """The fields of an `Update` that come from the search."""
    ranking, change = scored.ranking, scored.change
    ranked = zip(directory.ids(ranking.objects, change), ranking.scores, strict=True)
    values: Frame = {
        "verdict": ranking.verdict,
        "confidence": round(ranking.confidence, 4),
        "ranking": [{"object": name, "score": round(float(score), 3)} for name, score in ranked],
    }
    if ranking.verdict == "match":
        values |= _found(ranking.detections[0], options, directory, change)
    if ranking.verdict in ("match", "ambiguous"):
        values["ties"] = directory.ids([one.object for one in ranking.ties], change)
    choices = ranking.ties if ranking.verdict == "ambiguous" else ()
    if listed := ranking.detections if options.find_all else choices:
        values["objects"] = [_found(one, options, directory, change) for one in listed]
    if scored.found:
        values["found"] = [_found(one, options, directory, change) for one in scored.found]
    if ranking.out_of_budget:
        values["out_of_budget"] = True
    return values


def _found(detection: Detection, options: Options, directory: Directory, change: int) -> Frame:
    description = directory.describe(detection.object, change)
    view, (width, height) = description.views[detection.view]
    query_side, view_side = max(options.sizes[detection.photo]), max(width, height)
    query_from_view = query_from_own = _in_pixels(detection.query_from_view, query_side, view_side)
    if crop := description.crops[detection.view]:
        detection = in_whole_photo(detection, crop)
        query_from_view = _in_pixels(detection.query_from_view, query_side, view_side)
    corners = ((0, 0), (width, 0), (width, height), (0, height))
    own = directory.outline(detection.object, detection.view, change)
    own_corners = corners if own is None else (own * view_side).tolist()
    found = {
        "object": description.id,
        "score": round(float(detection.score), 3),
        "confidence": round(detection.confidence, 4),
        "mirrored": detection.mirrored,
        "metadata": deepcopy(description.metadata),  # the cache keeps the original
        "outline": [_mapped(query_from_view, *corner) for corner in corners],
        "object_outline": [_mapped(query_from_own, *corner) for corner in own_corners],
        "shape": detection.shape,
        "view": view,
        "query_photo": int(detection.photo),
        "query_from_view": query_from_view,
    }
    if detection.pairs is not None:
        sides = np.array([query_side, query_side, view_side, view_side], np.float64)
        found["pairs"] = (detection.pairs * sides).round(1).tolist()
    if detection.pose:
        frame = directory.model_from_object(
            detection.object, detection.view, detection.pose.component, change
        )
        if frame is not None:
            found |= pose_fields(detection, options, frame, description.metadata)
    return found


def _in_pixels(fit: Floats, query_side: int, view_side: int) -> Rows:
    # In plain floats: for nine numbers, each call of numpy costs more than all the arithmetic.
    return [
        [scale * x / view_side, scale * y / view_side, scale * shift]
        for scale, (x, y, shift) in zip((query_side, query_side, 1), fit.tolist(), strict=True)
    ]


def _mapped(transform: Rows, x: float, y: float) -> list[float]:
    across, down, depth = (a * x + b * y + c for a, b, c in transform)
    return [round(across / depth, 1), round(down / depth, 1)]
