"""The four methods that Valle, Picard and Cord compare. docs/methods.md gives our reading."""

from bestfirst_common.index.matches import Index, Matches
from bestfirst_common.index.ratio_test import Filed, match_each_view
from bestfirst_common.methods.published import already_scored, published
from bestfirst_common.scoring.votes import brute_vote, ransac_vote, rotation_vote
from bestfirst_proto.features import Received
from bestfirst_proto.options import Options

NEIGHBOURS = 4
"""The tracks that a feature votes for. More reach fainter matches, and drown them in chance."""


def match_nearest(index: Index, features: Received, options: Options) -> Matches:
    return index.nearest(features, NEIGHBOURS, options.tag)


def match_pairwise(index: Filed, features: Received, options: Options) -> Matches:
    return match_each_view(index, features, options.tag)


VOTE = published(match_nearest, brute_vote, already_scored)
ROTATION = published(match_nearest, rotation_vote, already_scored)
RANSAC = published(match_nearest, ransac_vote, already_scored)
PAIRWISE = published(match_pairwise, brute_vote, already_scored, streams=False)
