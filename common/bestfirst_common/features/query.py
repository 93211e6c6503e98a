"""A query photo's features, best first, in tiers from a small scale to a large one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bestfirst_common.features import selection
from bestfirst_common.features.sift import Scale, detect
from bestfirst_common.imaging.photo import Photo, PhotoSource, read_photo
from bestfirst_proto.features import Features
from bestfirst_proto.limits import DETAILED_PIXELS, MAX_FEATURES
from bestfirst_proto.options import Size
from bestfirst_proto.regions import RegionRequest

QUERY_PIXELS = 600
"""A query photo is halved for as long as its longer side stays at least this."""


@dataclass(frozen=True)
class Tier:
    scale: Scale
    end: int
    """How many features the query has after this tier, if the photo has enough."""
    centring: float
    """How much the centre is preferred."""
    crowding: float


# Most queries end at the small scale, and strangers at the medium one. A query that gets so far may
# be of something small, faint and off centre, so there every part of the photo gets its share.
SMALL, MEDIUM, LARGE = Scale(400, most=300), Scale(640, most=900), Scale(900, most=3000)
TIERS = (
    Tier(SMALL, 120, 1.0, 0.5),
    Tier(SMALL, 248, 0.3, 0.5),
    Tier(MEDIUM, 504, 0, 0.8),
    Tier(LARGE, MAX_FEATURES, 0, 0.8),
)


def read_query_photo(source: PhotoSource, name: str | None = None) -> Photo:
    """In colour, for the patches that a server may ask for."""
    return read_photo(source, longest=_halved, colour=True, name=name)


def _halved(size: Size) -> int:
    """A JPEG decodes straight to such a size. Any other takes as long again to resize to."""
    return max(size) >> max((max(size) // QUERY_PIXELS).bit_length() - 1, 0)


def read_detailed_photo(source: PhotoSource, name: str | None = None) -> Photo:
    """For the regions and patches of a search for every object."""
    return read_photo(source, longest=DETAILED_PIXELS, colour=True, name=name)


def region_features(photo: Photo, request: RegionRequest) -> Iterator[Features]:
    """The features of the photo cropped to a box: one tier, or none."""
    scale = max(photo.pixels.shape[:2]) / max(photo.size)
    left, top, right, bottom = (round(edge * scale) for edge in request.box)
    if (pixels := photo.pixels[top:bottom, left:right]).size:
        cropped = Photo(pixels, (right - left, bottom - top))
        yield from query_features(cropped, [replace(TIERS[-1], end=request.features)])


def query_features(photo: Photo, tiers: Sequence[Tier] = TIERS) -> Iterator[Features]:
    """A query's features in tiers, none empty, each extracted only when it is asked for."""
    sent = np.empty((0, 4), np.float32)
    scale = None
    for tier in tiers:
        if tier.scale != scale:
            scale = tier.scale
            extraction = detect(photo.grey, scale)
            scores = selection.demote_second_angles(extraction, selection.matchability(extraction))
        centred = scores + tier.centring * selection.centrality(extraction)
        order = selection.best_first(extraction, centred, tier.crowding)[: tier.end + len(sent)]
        repeated = selection.repeats(extraction.features.keypoints[order], sent)
        order = order[~repeated][: tier.end - len(sent)]
        if len(order):
            features = extraction.features[order]
            sent = np.vstack([sent, features.keypoints])
            yield features
