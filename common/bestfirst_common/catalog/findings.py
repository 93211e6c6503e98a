"""A scored query in the user's terms: ids, metadata and pixels."""

from copy import deepcopy

import numpy as np

from bestfirst_common.catalog.directory import Directory
from bestfirst_common.scoring.standing import Sighting
from bestfirst_common.stages import Scored
from bestfirst_proto.frames import Frame
from bestfirst_proto.options import Options
from bestfirst_proto.updates import Rows


def findings(scored: Scored, options: Options, directory: Directory) -> Frame:
    """The fields of an `Update` that come from the search."""
    standing, change = scored.standing, scored.change
    ranked = zip(directory.ids(standing.objects, change), standing.scores, strict=True)
    values: Frame = {
        "verdict": scored.verdict,
        "ranking": [{"object": name, "score": round(float(score), 3)} for name, score in ranked],
    }
    if standing.sightings:
        wanted = standing.sightings if options.find_all else standing.sightings[:1]
        found = [_found(sighting, options, directory, change) for sighting in wanted]
        values |= found[0]
        values["ties"] = directory.ids(standing.ties, change)
        values["objects"] = found if options.find_all else []
    return values


def _found(sighting: Sighting, options: Options, directory: Directory, change: int) -> Frame:
    description = directory.describe(sighting.object, change)
    view, (width, height) = description.views[sighting.view]
    query_side, view_side = max(options.sizes[sighting.photo]), max(width, height)
    # In plain floats: for nine numbers, each call of numpy costs more than all the arithmetic.
    query_from_view = [
        [scale * x / view_side, scale * y / view_side, scale * shift]
        for scale, (x, y, shift) in zip(
            (query_side, query_side, 1), sighting.query_from_view.tolist(), strict=True
        )
    ]
    corners = ((0, 0), (width, 0), (width, height), (0, height))
    found = {
        "object": description.id,
        "score": round(float(sighting.score), 3),
        "metadata": deepcopy(description.metadata),  # the cache keeps the original
        "outline": [_mapped(query_from_view, *corner) for corner in corners],
        "shape": sighting.shape,
        "view": view,
        "query_photo": int(sighting.photo),
        "query_from_view": query_from_view,
    }
    if sighting.pairs is not None:
        sides = np.array([query_side, query_side, view_side, view_side], np.float64)
        found["pairs"] = (sighting.pairs * sides).round(1).tolist()
    return found


def _mapped(transform: Rows, x: float, y: float) -> list[float]:
    across, down, depth = (a * x + b * y + c for a, b, c in transform)
    return [round(across / depth, 1), round(down / depth, 1)]
