"""Method `auto`: soft matches that earn only where they pass the estimated geometry."""

from bestfirst_common.geometry.evidence import Evidence, gather_evidence
from bestfirst_common.geometry.match_weights import weigh_matches
from bestfirst_common.index.matches import Index, Matches
from bestfirst_common.methods.method import Method
from bestfirst_common.scoring.verdict import judge
from bestfirst_proto.arrays import Floats
from bestfirst_proto.features import Received
from bestfirst_proto.options import Options

NEIGHBOURS = 16
"""The tracks kept for each feature. More find fainter matches, and take longer to test."""


def _match(index: Index, features: Received, options: Options) -> Matches:
    return index.nearest(features, NEIGHBOURS, options.tag)


def _verify(matches: Matches, options: Options) -> Evidence:
    weights = weigh_matches(matches)
    return _add_3d(gather_evidence(matches, weights, options), matches, weights)


def _add_3d(evidence: Evidence, matches: Matches, weights: Floats) -> Evidence:
    return evidence


AUTO = Method(_match, _verify, judge)
