"""The two baselines of Wu, Li and Flierl: tf-idf, and its shortlist re-ranked in 3D."""

import numpy as np

from bestfirst_common.geometry.helmert import helmert_inliers
from bestfirst_common.index.matches import Matches
from bestfirst_common.scoring.object_scores import ObjectScores, shared_words

SHORTLIST = 10
"""How many objects `rerank3d` fits. Each costs a RANSAC."""
LEAST_INLIERS = 6
"""Fewer count as none. Among all of a word's tracks, a few agree with some fit by chance."""
RANSAC_TRIES = 200
"""Matches by word alone are mostly wrong, so many samples are needed."""


def visual_score(matches: Matches) -> ObjectScores:
    """The dot product of the query's tf-idf vector with each object's, of length 1."""
    pairs = matches.pairs
    objects, frequencies, holders = shared_words(pairs["feature"], pairs["object"])
    keys, rows = np.unique(pairs["object"], return_index=True)
    norms = pairs["norm"][rows][np.searchsorted(keys, objects)]
    idf = np.log(matches.object_count / holders)
    return ObjectScores.summed(objects, idf * frequencies * idf / np.maximum(norms, 1e-9))


def reranked_in_3d(matches: Matches) -> ObjectScores:
    """An object's score is its Helmert inliers, plus its visual score scaled to below 1."""
    visual, pairs = visual_score(matches), matches.pairs
    scores = visual.scores / (1 + visual.scores.max(initial=0))
    for place, key in enumerate(visual.objects[:SHORTLIST]):
        rows = np.flatnonzero(pairs["object"] == key)
        # A word that the object has many times is a poor guess at which of them is meant.
        weights = 1 / np.bincount(pairs["feature"][rows])[pairs["feature"][rows]]
        inliers = len(helmert_inliers(matches, rows, weights, tries=RANSAC_TRIES))
        scores[place] += inliers if inliers >= LEAST_INLIERS else 0
    return ObjectScores.summed(visual.objects, scores)
