"""Places on a shelf where an object may be, each with the evidence of a photo of it alone.

The regions of a photo pool their matches. A strong match proposes where its view lies, as in
Lowe, "Distinctive image features from scale-invariant keypoints" (2004), section 7.3. The matches
around that place are then fitted afresh, as if the photo had been cropped to it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from bestfirst_common.geometry.calibration import Calibration
from bestfirst_common.geometry.evidence import Evidence, gather_evidence
from bestfirst_common.geometry.hypotheses import best_seeds, linear_part, shortlist
from bestfirst_common.geometry.match_weights import weigh_matches
from bestfirst_common.geometry.pose import camera_of
from bestfirst_common.index.matches import Matches, joined
from bestfirst_proto.arrays import Floats, Mask
from bestfirst_proto.options import Options, Size
from bestfirst_proto.regions import Box

OVERLAP = 0.04
"""Of a region's side, at each edge. SIFT is poor there, so a neighbour's features are used."""
REACH = 0.3
"""Of a region's side. Matches this far around it help to propose what straddles its edge."""
LEAST_SUPPORT = 0.5
"""The weight that proposes a place. Less finds fainter objects, and asks for more patches."""
LEAST_SHARE = 0.1
"""An object that reaches less far into a region gains little from it, and is not fitted again."""
MOST_PLACES = 64
"""From one region. Finer regions find the rest."""
SURROUNDINGS = 1.3
"""A place is this many times as wide as its object, as people would frame it."""
SAME_PLACE = 0.6
"""Two proposals whose boxes overlap by this much, over their union, are fitted once."""
LEAST_SIDE = 24
"""Pixels."""


@dataclass(frozen=True)
class Place:
    box: Box
    evidence: Evidence
    """In units of the box's longer side, from its top left corner."""


class PlaceFinder:
    """Keeps the matches of one photo. Those of a region replace the coarser ones that it covers."""

    def __init__(self, options: Options, calibration: Calibration) -> None:
        self._options, self._calibration = options, calibration
        self._whole: Box = (0, 0, *options.sizes[0])
        self._parts: list[tuple[Box, Matches]] = []
        """Each region's matches, with their keypoints in the photo's pixels."""

    def add(self, matches: Matches, region: Box | None, is_last: bool) -> tuple[Place, ...]:
        """The places in a region; or in the whole photo, after the last of its own features."""
        box = region or self._whole
        matches = _moved(matches, photo_from_box(box))
        if region:
            core = self._core(region)
            matches = _chosen(matches, _is_within(matches, core))
            self._parts = [
                (part, _chosen(old, ~_is_within(old, core)) if _shared_area(part, core) else old)
                for part, old in self._parts
            ]
        if len(matches.features):
            self._parts.append((box, matches))
        if not (region or is_last):
            return ()
        boxes: list[Box] = []
        for proposed in self._proposals(box):
            if all(_overlap(proposed, earlier) < SAME_PLACE for earlier in boxes):
                boxes.append(proposed)
        return tuple(
            Place(one, gather_evidence(around, options_of(one, self._options), self._calibration))
            for one in boxes[:MOST_PLACES]
            if (around := self._cropped(one))
        )

    def _proposals(self, region: Box) -> Iterator[Box]:
        """A box for each copy of each view that reaches into `region`, best supported first."""
        box = self._clipped(_grown(region, REACH))
        if not (matches := self._cropped(box)):
            return
        features, pairs = matches.features, matches.pairs
        weighed = weigh_matches(matches, options_of(box, self._options), self._calibration)
        links, starts = shortlist(pairs, features.keypoints, features.photos, weighed)
        proposals: list[tuple[float, Floats]] = []
        for number in range(len(starts) - 1):
            left = links[starts[number] : starts[number + 1]]
            while left["weight"].sum() >= LEAST_SUPPORT:
                [row], [support] = best_seeds(left, np.array([0, len(left)]))
                if support < LEAST_SUPPORT:
                    break
                seed, (width, height) = left[row], pairs[left[row]["row"]]["extent"]
                factor = linear_part(seed)
                corners = np.array([0, width, complex(width, height), 1j * height])
                corners = seed["query"] + factor * (corners - seed["view"])
                proposals.append((support, corners * max(size_of(box)) + complex(*box[:2])))
                # A copy beside this one matches the same points of the view, but far from here.
                offsets = (left["query"] - seed["query"]) / factor - (left["view"] - seed["view"])
                left = left[(abs(offsets.real) > width / 4) | (abs(offsets.imag) > height / 4)]
        for _, corners in sorted(proposals, key=lambda one: -one[0]):
            xs, ys = corners.real.tolist(), corners.imag.tolist()
            tight = min(xs), min(ys), max(xs), max(ys)
            place = self._clipped(_grown(tight, (SURROUNDINGS - 1) / 2))
            least = LEAST_SHARE * min(_shared_area(one, one) for one in (place, region))
            if min(size_of(place)) >= LEAST_SIDE and _shared_area(_grown(tight, 0), region) > least:
                yield place

    def _cropped(self, box: Box) -> Matches | None:
        """As if the photo showed no more than `box`."""
        near = (matches for part, matches in self._parts if _shared_area(part, box))
        parts = [_chosen(one, inside) for one in near if (inside := _is_within(one, box)).any()]
        return _moved(joined(parts), np.linalg.inv(photo_from_box(box))) if parts else None

    def _core(self, region: Box) -> Box:
        """Without the overlap, but at the photo's own edges."""
        inner = _grown(region, -OVERLAP / (1 + 2 * OVERLAP))
        left, top, right, bottom = (
            own if own == edge else within
            for own, edge, within in zip(region, self._whole, inner, strict=True)
        )
        return left, top, right, bottom

    def _clipped(self, box: Box) -> Box:
        _, _, width, height = self._whole
        return max(box[0], 0), max(box[1], 0), min(box[2], width), min(box[3], height)


def regions_of(size: Size, level: int) -> list[Box]:
    """Overlapping regions that cover a photo, with 2 ** `level` along its longer side."""
    columns, rows = (max(int(np.ceil(2**level * side / max(size) - 0.2)), 1) for side in size)
    width, height = size[0] / columns, size[1] / rows
    cells = (
        _grown((x * width, y * height, (x + 1) * width, (y + 1) * height), OVERLAP)
        for y in range(rows)
        for x in range(columns)
    )
    return [(max(a, 0), max(b, 0), min(c, size[0]), min(d, size[1])) for a, b, c, d in cells]


def size_of(box: Box) -> Size:
    return box[2] - box[0], box[3] - box[1]


def options_of(box: Box, options: Options) -> Options:
    """Those of a search with the photo cropped to `box`."""
    fx, fy, cx, cy, *distortion = camera_of(options, 0)
    camera = fx, fy, cx - box[0], cy - box[1], *distortion
    return replace(options, sizes=(size_of(box),), camera=camera, find_all=False, top=1)


def photo_from_box(box: Box) -> Floats:
    """(3, 3): from the box's longer sides to the photo's pixels."""
    side = max(size_of(box))
    return np.array([[side, 0, box[0]], [0, side, box[1]], [0, 0, 1]], np.float64)


def _grown(box: tuple[float, float, float, float], share: float) -> Box:
    left, top, right, bottom = box
    across, down = share * (right - left), share * (bottom - top)
    return round(left - across), round(top - down), round(right + across), round(bottom + down)


def _shared_area(one: Box, other: Box) -> int:
    width = min(one[2], other[2]) - max(one[0], other[0])
    return max(width, 0) * max(min(one[3], other[3]) - max(one[1], other[1]), 0)


def _overlap(one: Box, other: Box) -> float:
    shared = _shared_area(one, other)
    return shared / (_shared_area(one, one) + _shared_area(other, other) - shared)


def _is_within(matches: Matches, box: Box) -> Mask:
    x, y = matches.features.keypoints.T[:2]
    return np.asarray((box[0] <= x) & (x < box[2]) & (box[1] <= y) & (y < box[3]))


def _chosen(matches: Matches, is_chosen: Mask) -> Matches:
    """As if the query had only those features."""
    pairs = matches.pairs.compress(is_chosen[matches.pairs["feature"]])
    pairs["feature"] = (np.cumsum(is_chosen) - 1)[pairs["feature"]]
    return replace(matches, features=matches.features[is_chosen], pairs=pairs)


def _moved(matches: Matches, scaling: Floats) -> Matches:
    keypoints = matches.features.keypoints.copy()
    keypoints[:, :3] *= scaling[0, 0]
    keypoints[:, :2] += scaling[:2, 2]
    return replace(matches, features=replace(matches.features, keypoints=keypoints))
