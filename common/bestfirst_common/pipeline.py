"""The three stages of a query. Each object serves one query, and is called with each batch.

The services run one stage each, and `Catalog.search` runs all three in a row.
"""

from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

import numpy as np

from bestfirst_common.catalog.directory import Directory
from bestfirst_common.index.matches import MATCH, Matches
from bestfirst_common.methods.auto import AUTO
from bestfirst_common.methods.method import Method
from bestfirst_common.methods.valle_picard_cord import PAIRWISE, RANSAC, ROTATION, VOTE
from bestfirst_common.methods.wu_li_flierl import EMBEDDED, RERANK_3D, VISUAL
from bestfirst_common.scoring.verdict import Detection, Ranking
from bestfirst_proto.errors import EmptyCatalogError, RequestError
from bestfirst_proto.features import Received
from bestfirst_proto.frames import Batch, Frame
from bestfirst_proto.limits import CHECKPOINTS
from bestfirst_proto.options import Options
from bestfirst_proto.packing import unpack
from bestfirst_proto.updates import Rows, Verdict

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


@dataclass(frozen=True)
class Matched:
    matches: Matches
    change: int
    """The change number of the catalog's snapshot that this query sees."""
    last: bool


@dataclass(frozen=True)
class Verified:
    earlier: tuple[Any, ...]
    """The method's evidence at the checkpoints before the batch's end that are still to test."""
    latest: Any
    """The evidence at the batch's end."""
    may_stop: bool
    """Whether that end is a checkpoint of a query that stops early."""
    change: int
    last: bool


@dataclass(frozen=True)
class Scored:
    ranking: Ranking
    verdict: Verdict
    change: int


def method_named(name: str) -> Method[Any]:
    if name not in METHODS:
        raise RequestError(f"There is no method {name!r}; choose from {', '.join(METHODS)}.")
    return METHODS[name]


class Quantizer:
    """Finds each feature's matches, in one snapshot of the index throughout."""

    def __init__(self, snapshot: Any, options: Options) -> None:
        self._method = method_named(options.method)
        if not snapshot.object_count:
            raise EmptyCatalogError("The catalog is empty; add photos with `bestfirst add`.")
        if options.tag is not None and not snapshot.counts(options.tag)[0]:
            raise _unknown_tag(options.tag, snapshot.tags() if options.may_list_tags else ())
        self._snapshot = snapshot
        self._options = options

    def __call__(self, batch: Batch) -> Matched:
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
        return Matched(matches, self._snapshot.change, batch.last)


class Geometry:
    """Tests all the matches so far. The checkpoints double, so a feature's work is bounded."""

    def __init__(self, options: Options) -> None:
        self._method = method_named(options.method)
        self._options = options
        self._matches: Matches | None = None

    def __call__(self, matched: Matched) -> Verified:
        before = len(self._matches.features) if self._matches else 0
        matches = _joined(self._matches, matched.matches) if self._matches else matched.matches
        self._matches, count = matches, len(matches.features)
        latest = self._method.verify(matches, self._options)
        if self._options.stops_early:
            due = [size for size in CHECKPOINTS if before < size <= count]
        elif matched.last and self._method.is_unsure(latest):
            # Weak features can drown a faint object, and more bytes must not lose a verdict.
            due = [size for size in CHECKPOINTS if size < count]
        else:
            due = []
        parts = (_first(matches, size) for size in due if size < count)
        earlier = tuple(self._method.verify(part, self._options) for part in parts)
        return Verified(earlier, latest, count in due, matched.change, matched.last)


class Scorer:
    """Ranks the objects, and gives the verdict at a checkpoint or at the end."""

    def __init__(self, options: Options) -> None:
        self._score = method_named(options.method).score
        self._options = options

    def __call__(self, verified: Verified) -> Scored:
        for evidence in verified.earlier:
            ranking = self._score(evidence, self._options, False)
            if ranking.detections:
                return Scored(ranking, "match", verified.change)
        ranking = self._score(verified.latest, self._options, verified.last)
        if ranking.detections and (verified.may_stop or verified.last):
            return Scored(ranking, "match", verified.change)
        verdict: Verdict = "no_match" if verified.last else "searching"
        return Scored(Ranking(ranking.objects, ranking.scores), verdict, verified.change)


def in_a_row(snapshot: Any, options: Options) -> Callable[[Batch], Scored]:
    """All three stages of one query, in this process."""
    quantizer, geometry, scorer = Quantizer(snapshot, options), Geometry(options), Scorer(options)
    return lambda batch: scorer(geometry(quantizer(batch)))


def _unknown_tag(tag: str, known: Iterable[str]) -> RequestError:
    folded = {one.casefold(): one for one in sorted(known)}
    advice = "check its spelling and its capitals"
    if nearest := get_close_matches(tag.casefold(), folded, n=1):
        advice = f"the nearest is {folded[nearest[0]]!r}"
    return RequestError(f"No object has the tag {tag!r}; {advice}.")


def _joined(earlier: Matches, later: Matches) -> Matches:
    # As bytes: numpy joins records field by field, ten times slower.
    pairs = np.concatenate([earlier.pairs.view(np.uint8), later.pairs.view(np.uint8)]).view(MATCH)
    pairs["feature"][len(earlier.pairs) :] += len(earlier.features)
    return replace(later, features=Received.join([earlier.features, later.features]), pairs=pairs)


def _first(matches: Matches, count: int) -> Matches:
    end = np.searchsorted(matches.pairs["feature"], count)
    return replace(matches, features=matches.features[:count], pairs=matches.pairs[:end])


def findings(scored: Scored, options: Options, directory: Directory) -> Frame:
    """The fields of an `Update` that come from the search."""
    ranking, change = scored.ranking, scored.change
    ranked = zip(directory.ids(ranking.objects, change), ranking.scores, strict=True)
    values: Frame = {
        "verdict": scored.verdict,
        "ranking": [{"object": name, "score": round(float(score), 3)} for name, score in ranked],
    }
    if ranking.detections:
        wanted = ranking.detections if options.find_all else ranking.detections[:1]
        found = [_found(detection, options, directory, change) for detection in wanted]
        values |= found[0]
        values["ties"] = directory.ids(ranking.ties, change)
        values["objects"] = found if options.find_all else []
    return values


def _found(detection: Detection, options: Options, directory: Directory, change: int) -> Frame:
    description = directory.describe(detection.object, change)
    view, (width, height) = description.views[detection.view]
    query_side, view_side = max(options.sizes[detection.photo]), max(width, height)
    # In plain floats: for nine numbers, each call of numpy costs more than all the arithmetic.
    query_from_view = [
        [scale * x / view_side, scale * y / view_side, scale * shift]
        for scale, (x, y, shift) in zip(
            (query_side, query_side, 1), detection.query_from_view.tolist(), strict=True
        )
    ]
    corners = ((0, 0), (width, 0), (width, height), (0, height))
    found = {
        "object": description.id,
        "score": round(float(detection.score), 3),
        "metadata": deepcopy(description.metadata),  # the cache keeps the original
        "outline": [_mapped(query_from_view, *corner) for corner in corners],
        "shape": detection.shape,
        "view": view,
        "query_photo": int(detection.photo),
        "query_from_view": query_from_view,
    }
    if detection.pairs is not None:
        sides = np.array([query_side, query_side, view_side, view_side], np.float64)
        found["pairs"] = (detection.pairs * sides).round(1).tolist()
    return found


def _mapped(transform: Rows, x: float, y: float) -> list[float]:
    across, down, depth = (a * x + b * y + c for a, b, c in transform)
    return [round(across / depth, 1), round(down / depth, 1)]
