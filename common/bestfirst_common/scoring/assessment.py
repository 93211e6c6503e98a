"""From the evidence at a checkpoint to the model's confidence in each likely candidate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bestfirst_common.geometry.evidence import Evidence
from bestfirst_common.geometry.pixels import Agreement, Pair, Patch, Rendering, correlation
from bestfirst_common.scoring.aligning import Aligner
from bestfirst_common.scoring.model import Model, predictors_of
from bestfirst_common.scoring.patches import PICTURE_PIXELS, Asking, Patches, Window
from bestfirst_proto.arrays import Floats, Mask, Records

WORTH_A_LOOK = 0.03
"""Below this confidence from features alone, pixels seldom change the answer, and none are asked
for. Above it they always can: features cannot see colour, or what lies between them."""
PATCH_CELLS = 48
"""The size of the patch of a whole object: 454 bytes."""
WORTH_A_CLOSE_UP = 0.5
"""From this confidence after that patch, and until the model is certain, its most doubtful places
are seen from closer. From below it, close-ups brought no training query up to the threshold."""
CLOSE_UPS_FROM = (0, 32, 64)
"""The feature count from which each is asked for. Until then, more features are as good a buy."""
CLOSE_UP_CELLS, CLOSE_UP_SIDE = 25, 0.36
"""A close-up has 246 bytes, and this share of the first patch's side."""
CONTENDER_SHARE = 0.4
"""A candidate with this share of the llr of the best in its place is compared too."""
CONTENDERS = 4
"""How many of them, apart from editions. Each costs about as much as a batch."""
EDITION_CORRELATION = 0.75
"""Two views whose detail agrees this well are editions of one design, or copies."""


@dataclass(frozen=True)
class Assessment:
    row: int
    """In `Evidence.candidates`."""
    confidence: float
    """That the photo shows this candidate, or one of its `editions`."""
    editions: tuple[int, ...]
    """The other rows whose views are nearly the same picture. They are not its rivals."""
    view_from_query: Floats
    """(3, 3), refined on the pixels where there are any."""
    predictors: Records
    """PREDICTORS (1,)."""


@dataclass(frozen=True)
class Assessor:
    model: Model
    aligner: Aligner
    patches: Patches
    worth_a_close_up: float = WORTH_A_CLOSE_UP

    def screen(self, evidence: Evidence) -> list[Assessment]:
        """The first candidate of each place, by its features, as if it were alone there."""
        places = evidence.candidates["place"]
        rows = np.flatnonzero(places == np.arange(len(places)))
        predictors = predictors_of(evidence, rows, places == rows[:, None])
        return [
            Assessment(row, confidence, (), np.eye(3), predictors[number : number + 1])
            for number, (row, confidence) in enumerate(
                zip(rows.tolist(), self.model(predictors).tolist(), strict=True)
            )
        ]

    def assess(
        self, evidence: Evidence, rows: Sequence[int], exempt: Sequence[int] = ()
    ) -> Asking[list[Assessment]]:
        """The contenders among `rows`, which share a place, most confident first."""
        candidates = evidence.candidates
        first = candidates[rows[0]]
        rows = [
            row
            for row in rows
            if candidates[row]["llr"] >= CONTENDER_SHARE * first["llr"]
            and candidates[row]["photo"] == first["photo"]
        ]
        window, patch = self._window(first), None
        if seen := (yield from self.patches.at(window)):
            window, patch = seen
        pairs = self._pairs(candidates, rows, window, patch)
        renderings = {row: pair.view for row, pair in pairs.items()}
        rows = [*renderings] or rows[:1]

        is_edition = np.zeros((len(rows), len(candidates)), np.bool_)
        for number, (row, one) in enumerate(renderings.items()):
            is_edition[number, rows] = [
                other != row and _is_edition(one, renderings[other]) for other in rows
            ]
        is_exempt = is_edition.copy()
        is_exempt[:, exempt] = True
        predictors = predictors_of(evidence, np.array(rows), is_exempt)
        if patch and pairs:
            _add_pixels(predictors, [one.agreement for one in pairs.values()], ~is_edition[:, rows])

        patch_from_query = np.linalg.inv(window.query_from_patch)
        assessments = [
            Assessment(
                row,
                float(confidence),
                tuple(np.flatnonzero(is_edition[number]).tolist()),
                renderings[row].view_from_patch @ patch_from_query if renderings else np.eye(3),
                predictors[number : number + 1],
            )
            for number, (row, confidence) in enumerate(
                zip(rows, self.model(predictors), strict=True)
            )
        ]
        best = max(assessments, key=lambda one: one.confidence)
        is_unsure = self.worth_a_close_up <= best.confidence < self.model.certain
        if patch and pairs and is_unsure:
            count = sum(evidence.feature_count >= least for least in CLOSE_UPS_FROM)
            close_ups: dict[Patch, Window] = {}
            for centre in pairs[best.row].most_doubtful(CLOSE_UP_SIDE, count):
                if closer := (yield from self.patches.at(_close_up(window, centre))):
                    close_ups[closer[1]] = closer[0]
            assessments = [self._closer(candidates[one.row], one, close_ups) for one in assessments]
        return sorted(assessments, key=lambda one: -one.confidence)

    def _closer(
        self, candidate: np.void, first: Assessment, close_ups: dict[Patch, Window]
    ) -> Assessment:
        """Fine print can mislead the first alignment, so the features' own fit is tried too."""
        found = []
        for patch, window in close_ups.items() if first.confidence >= self.worth_a_close_up else ():
            for fit in (first.view_from_query, np.linalg.inv(candidate["query_from_view"])):
                pair = self.aligner.pair(candidate, fit @ window.query_from_patch, window, patch)
            if pair:
                found.append(pair.agreement)
        if not found:
            return first
        predictors = first.predictors.copy()
        predictors["close_ups"] = len(found)
        predictors["close_likeness"] = sum(one.likeness for one in found) / len(found)
        predictors["close_differing"] = sum(one.differing for one in found) / len(found)
        return replace(first, confidence=float(self.model(predictors)[0]), predictors=predictors)

    def _window(self, candidate: np.void) -> Window:
        """What the photo shows of the candidate's object, without the view's plain backdrop."""
        low, high = candidate["shown_from"], candidate["shown_to"]
        if picture := self.aligner.pictures(candidate["object"], candidate["view"], PICTURE_PIXELS):
            start, end = picture.box
            start = complex(max(low.real, start.real), max(low.imag, start.imag))
            end = complex(min(high.real, end.real), min(high.imag, end.imag))
            if min(end.real - start.real, end.imag - start.imag) > 0.05 * abs(high - low):
                low, high = start, end
        photo = int(candidate["photo"])
        return Window.on(photo, candidate["query_from_view"], low, high, PATCH_CELLS)

    def _pairs(
        self, candidates: Records, rows: list[int], window: Window, patch: Patch | None
    ) -> dict[int, Pair]:
        """The contenders' views, aligned with the patch or else with the first of them."""
        pairs: dict[int, Pair] = {}
        designs = 0
        starts = {
            row: np.linalg.solve(candidates[row]["query_from_view"], window.query_from_patch)
            for row in (rows if patch or len(rows) > 1 else ())
        }
        for row, pair in self.aligner.pairs(candidates, starts, window, patch):
            designs += not any(_is_edition(pair.view, other.view) for other in pairs.values())
            pairs[row] = pair
            if designs == CONTENDERS:
                break
        return pairs


def _close_up(window: Window, centre: complex) -> Window:
    reach = CLOSE_UP_SIDE * math.sqrt(window.width * window.height) * (0.5 + 0.5j)
    low, high = centre - reach, centre + reach
    return Window.on(window.photo, window.query_from_patch, low, high, CLOSE_UP_CELLS)


def _is_edition(one: Rendering, other: Rendering) -> bool:
    weights = np.maximum(one.weights, other.weights)
    return correlation(one.detail, other.detail, weights) >= EDITION_CORRELATION


def _add_pixels(predictors: Records, found: list[Agreement], may_rival: Mask) -> None:
    """`may_rival[n, m]` says whether the m-th is a rival of the n-th, unless they are one."""
    columns = dict(zip(Agreement._fields, np.array(found).T, strict=True))
    for name, values in columns.items():
        predictors[name] = values
    is_rival = may_rival & ~np.eye(len(found), dtype=bool)
    rivals = np.where(is_rival, columns["differing"], np.nan)
    predictors["differing_lead"] = np.fmin.reduce(rivals, axis=1) - columns["differing"]
