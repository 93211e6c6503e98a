"""The ranking and the verdict of `auto`."""

from typing import Literal

from bestfirst_common.geometry.evidence import Evidence
from bestfirst_common.scoring.standing import Sighting, Standing
from bestfirst_proto.options import Options

SURE_SCORE = 20.0
_SHAPES: tuple[Literal["unknown", "solid", "flat"], ...] = ("unknown", "solid", "flat")


def judge(evidence: Evidence, options: Options, final: bool) -> Standing:
    objects, scores = evidence.objects.tolist(), evidence.scores.tolist()
    sightings: tuple[Sighting, ...] = ()
    if scores and scores[0] >= SURE_SCORE:
        view, photo = int(evidence.views[0]), int(evidence.photos[0])
        shape = _SHAPES[evidence.shapes[0]]
        transform = evidence.query_from_view[0]
        sightings = (Sighting(objects[0], scores[0], view, photo, transform, shape),)
    return Standing(objects[: options.top], scores[: options.top], sightings)
