"""The ranking and the verdict of `auto`."""

from dataclasses import dataclass
from typing import Literal

from bestfirst_common.geometry.evidence import Evidence, Place
from bestfirst_proto.arrays import Floats
from bestfirst_proto.options import Options


@dataclass(frozen=True)
class Detection:
    """A recognised object and where it is. Coordinates are in units of a photo's longer side."""

    object: int
    score: float
    view: int
    photo: int
    """The query photo that `query_from_view` leads to."""
    query_from_view: Floats
    """(3, 3)."""
    shape: Literal["solid", "flat", "unknown"] = "unknown"
    pairs: Floats | None = None
    """(k, 4), on request: x and y in the query, then x and y in the view."""


@dataclass(frozen=True)
class Ranking:
    objects: list[int]
    """The keys of at most `Options.top` objects, best first."""
    scores: list[float]
    detections: tuple[Detection, ...] = ()
    """Empty until the verdict is `match`. The first is the answer."""
    ties: tuple[int, ...] = ()
    """The other objects that fit as well as the answer."""


TIE_SHARE = 0.85
"""An object that explains the answer's features with this share of its score is a tie."""
RIVAL_SHARE = 0.6
"""While another object has this share of the answer's score, ask for more features."""
COPY_SHARE = 0.999
"""But no feature will tell apart two objects that score this much alike."""
PATIENCE = 248
"""The features to wait for while the answer has a rival or lies off centre."""

_SHAPES: tuple[Literal["unknown", "solid", "flat"], ...] = ("unknown", "solid", "flat")


def judge(evidence: Evidence, options: Options, final: bool) -> Ranking:
    objects, scores = evidence.objects.tolist(), (evidence.scores + evidence.preferences).tolist()
    order = sorted(range(len(objects)), key=lambda rank: -scores[rank])[: options.top]
    ranking = [objects[rank] for rank in order], [scores[rank] for rank in order]
    groups = _by_place(evidence.places, scores)
    if not groups or not (final or _is_settled(evidence, groups, scores)):
        return Ranking(*ranking)
    detections = tuple(
        Detection(
            objects[place.rank],
            scores[place.rank],
            place.view,
            place.photo,
            place.query_from_view,
            _SHAPES[evidence.shapes[place.rank]],
            place.pairs,
        )
        for place, *_ in groups
    )
    answer, *alike = groups[0]
    ties = [p.rank for p in alike if scores[p.rank] >= TIE_SHARE * scores[answer.rank]]
    return Ranking(*ranking, detections, tuple(objects[rank] for rank in ties))


def _by_place(places: tuple[Place, ...], scores: list[float]) -> list[list[Place]]:
    """The sure objects, grouped by the features they explain: most central group first."""
    groups: dict[int, list[Place]] = {}
    for place in places:
        groups.setdefault(place.leader, []).append(place)
    for group in groups.values():
        group.sort(key=lambda place: -scores[place.rank])
    return sorted(groups.values(), key=lambda group: (group[0].off_centre, -scores[group[0].rank]))


def _is_settled(evidence: Evidence, groups: list[list[Place]], scores: list[float]) -> bool:
    """Whether more features are unlikely to change which object is the answer."""
    answer = groups[0][0]
    if evidence.undecided:
        return False
    if evidence.feature_count >= PATIENCE:
        return True
    shares = (score / scores[answer.rank] for score in scores)
    has_rival = any(s > RIVAL_SHARE and not COPY_SHARE < s < 1 / COPY_SHARE for s in shares)
    return not has_rival and answer.off_centre == 0
