"""Method `auto`: soft matches that earn only where they pass the estimated geometry."""

from dataclasses import replace

import numpy as np

from bestfirst_common.geometry.evidence import Evidence, gather_evidence
from bestfirst_common.geometry.fits import fit_views
from bestfirst_common.geometry.match_weights import CALIBRATION, weigh_matches
from bestfirst_common.geometry.planarity import weigh_in_3d
from bestfirst_common.index.matches import Index, Matches
from bestfirst_common.methods.method import Method
from bestfirst_common.scoring.verdict import judge
from bestfirst_proto.features import Received
from bestfirst_proto.options import Options

NEIGHBOURS = 16
"""The tracks kept for each feature. More find fainter matches, and take longer to test."""


def _match(index: Index, features: Received, options: Options) -> Matches:
    return index.nearest(features, NEIGHBOURS, options.tag)


def _verify(matches: Matches, options: Options) -> Evidence:
    weighed = weigh_matches(matches, options, CALIBRATION)
    fits = fit_views(matches, weighed, options, CALIBRATION)
    evidence = gather_evidence(matches, weighed, fits, options, CALIBRATION)
    if np.isnan(matches.features.positions).all():
        return evidence
    sure = [place.rank for place in evidence.places]
    planarity = weigh_in_3d(
        matches,
        weighed.weights,
        fits.correspondences["row"],
        evidence.objects,
        evidence.scores,
        sure,
    )
    return replace(
        evidence,
        scores=evidence.scores + planarity.log_ratios,
        preferences=planarity.preferences,
        shapes=planarity.shapes,
        undecided=evidence.undecided or planarity.undecided,
    )


AUTO = Method(_match, _verify, judge, is_unsure=lambda evidence: not evidence.places)
