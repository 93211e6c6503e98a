"""The coefficients of `auto`, which training/calibrate.py fits and docs/verdict.md explains."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bestfirst_proto.arrays import Floats

CALIBRATION_FILE = Path(__file__).with_name("calibration.json")


@dataclass(frozen=True)
class Calibration:
    """One coefficient for each name in a `*_CUES` tuple. The last two use `VERDICT_CUES`."""

    reference: Floats
    match: Floats
    inlier: Floats
    fit: Floats
    not_chance: Floats
    not_mark: Floats


CALIBRATION = Calibration(
    **{
        name: np.array(list(coefficients.values()), np.float64)
        for name, coefficients in json.loads(CALIBRATION_FILE.read_bytes()).items()
    }
)
