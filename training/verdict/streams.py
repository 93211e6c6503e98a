"""Running the product's own judge over whole queries, and noting all that its model is asked."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from benchmarks.trials import Trial
from bestfirst.query import PIXEL_BYTES
from bestfirst_cli.evaluation.memory_catalog import Indexed
from bestfirst_common.geometry.evidence import Evidence
from bestfirst_common.pipeline import Geometry, Quantizer
from bestfirst_common.scoring.aligning import Aligner
from bestfirst_common.scoring.assessment import WORTH_A_LOOK, Assessment, Assessor
from bestfirst_common.scoring.model import FROM_CLOSE_UP, PREDICTORS, Model
from bestfirst_common.scoring.patches import Asking, Patches
from bestfirst_common.scoring.verdict import Judge
from bestfirst_proto.arrays import Records
from bestfirst_proto.frames import Batch
from bestfirst_proto.limits import CHECKPOINTS
from bestfirst_proto.options import Options
from bestfirst_proto.packing import pack

FEATURES = CHECKPOINTS[-2]
"""The last checkpoint that the default budget reaches."""
SCREENED_ROWS = 2

ROW = np.dtype(
    [
        ("predictors", PREDICTORS),
        ("step", np.int32),  # rows of one step compete. -1 for a candidate that was only screened
        ("is_right", np.bool_),
        ("is_edition", np.bool_),  # of the right object, which is for `tell_apart` to settle
        ("has_close_up", np.bool_),  # in the next step, unless this one is certain
    ]
)


def evidence_of(trial: Trial, catalog: Indexed) -> list[Evidence]:
    """At every checkpoint. Ending the easy queries early would make late evidence look doubtful."""
    options = Options((trial.query.size,))
    batch = Batch(0, pack(trial.query.features[:FEATURES], "compact"), last=True)
    return list(Geometry(options)(Quantizer(catalog.index, options)(batch)).verification.evidence)


def rows_of(
    trial: Trial, catalog: Indexed, evidence: list[Evidence], model: Model, *, pixels: bool
) -> Records:
    """ROW (n,): what the judge asks a model whose threshold is never reached."""
    options = Options((trial.query.size,), pixel_bytes=PIXEL_BYTES * pixels)
    # This model knows nothing of pixels, so it cannot tell which candidates are worth a close-up.
    recorder = _Recorder(model, Aligner(catalog.picture), Patches(options), WORTH_A_LOOK)
    judge, photo = Judge(recorder, options), trial.query.ready()
    judge.evidence, judge.is_complete = evidence, True
    deciding, answer = judge.first_verdict(), None
    try:
        while request := deciding.send(answer):
            answer = photo.patch(request)
    except StopIteration:
        pass

    rows = np.zeros(len(recorder.noted), ROW)
    for row, (step, keys, predictors, has_close_up) in zip(rows, recorder.noted, strict=True):
        name, *editions = (catalog.names[key] for key in keys)
        row["predictors"], row["step"], row["has_close_up"] = predictors[0], step, has_close_up
        row["is_right"] = name in trial.query.answers
        row["is_edition"] = not row["is_right"] and (
            bool(trial.query.answers.intersection(editions))
            or _looks_the_same(trial, name, predictors)
        )
    return rows


def _looks_the_same(trial: Trial, name: str, predictors: Records) -> bool:
    """One volume passes for another in a whole patch, and one colourway for another without it."""
    kinds = ("volumes", "colourways") if np.isnan(predictors["colour"][0]) else ("volumes",)
    return trial.photo_set in kinds and trial.query.name.startswith(name.rpartition("/")[0] + "/")


@dataclass(frozen=True)
class _Recorder(Assessor):
    noted: list[tuple[int, list[int], Records, bool]] = field(default_factory=list)
    """The step, the keys of the candidate and its editions, the predictors, and `has_close_up`."""

    def screen(self, evidence: Evidence) -> list[Assessment]:
        screened = super().screen(evidence)
        passed_over = [one for one in screened[:SCREENED_ROWS] if one.confidence < WORTH_A_LOOK]
        self._note(-1, evidence, passed_over)
        return screened

    def assess(
        self, evidence: Evidence, rows: Sequence[int], exempt: Sequence[int] = ()
    ) -> Asking[list[Assessment]]:
        assessed = yield from super().assess(evidence, rows, exempt)
        if any(np.isfinite(one.predictors["close_ups"][0]) for one in assessed):
            before = [replace(one, predictors=one.predictors.copy()) for one in assessed]
            for one in before:
                one.predictors[[*FROM_CLOSE_UP]] = np.nan
            self._note(-1 if exempt else len(self.noted), evidence, before, has_close_up=True)
        self._note(-1 if exempt else len(self.noted), evidence, assessed)
        return assessed

    def _note(
        self, step: int, evidence: Evidence, assessed: list[Assessment], has_close_up: bool = False
    ) -> None:
        for one in assessed:
            keys = evidence.candidates["object"][[one.row, *one.editions]].tolist()
            self.noted.append((step, keys, one.predictors, has_close_up))
