"""The method of Wu, Li and Flierl and their two baselines. docs/3d.md gives our reading."""

from typing import Any

from bestfirst_common.geometry.algorithm_1 import Training, estimate_gates, misalignments
from bestfirst_common.index.matches import Matches, WordIndex
from bestfirst_common.methods.method import Method
from bestfirst_common.methods.published import already_scored, published
from bestfirst_common.scoring.embedded_score import GatedMatches, embedded_score
from bestfirst_common.scoring.visual_score import reranked_in_3d, visual_score
from bestfirst_proto.features import Received
from bestfirst_proto.options import Options


def match_words(index: WordIndex, features: Received, options: Options) -> Matches:
    return index.same_word(features, options.tag)


def embedded(training: Training) -> Method[Any]:
    def train(matches: Matches) -> GatedMatches:
        features, objects = matches.pairs["feature"], matches.pairs["object"]
        errors = misalignments(matches)
        gates = estimate_gates(features, objects, errors, training)
        return GatedMatches(features, objects, errors, gates, matches.object_count)

    return published(match_words, train, embedded_score, needs_3d=True)


EMBEDDED = embedded(Training())
VISUAL = published(match_words, visual_score, already_scored)
RERANK_3D = published(match_words, reranked_in_3d, already_scored, needs_3d=True)
