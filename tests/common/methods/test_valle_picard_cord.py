"""Planted cases in which a method ranks differently from `vote`, and the way through a server."""

from dataclasses import replace

import numpy as np
import pytest

from bestfirst import Catalog, Client, RequestError
from bestfirst_common.index.tree_index import TreeIndex
from bestfirst_common.methods.method import ObjectScores
from bestfirst_common.methods.valle_picard_cord import NEIGHBOURS
from bestfirst_common.pipeline import METHODS
from bestfirst_proto.options import Options
from tests.common.index.planted import model_of, query_of, random_model

TARGET, DECOY = 1, 2
SCENE = random_model(0, tracks=30)
QUERY = replace(query_of(SCENE.vectors), keypoints=SCENE.keypoints)
TRUE, FALSE = slice(12), slice(12, 30)


def holding(rows, keypoints):
    """An object that takes all the votes of these features."""
    model = model_of(SCENE.vectors[rows].repeat(NEIGHBOURS, axis=0))
    return replace(model, keypoints=keypoints.repeat(NEIGHBOURS, axis=0))


def ranking(name, target, decoy):
    index = TreeIndex.exhaustive([(TARGET, target, ()), (DECOY, decoy, ())])
    method, options = METHODS[name], Options(((640, 480),))
    verified = method.verifier(options)(method.match(index, QUERY, options), (), True)
    ranked = method.score(ObjectScores(), verified)
    return list(zip(ranked.objects, ranked.scores, strict=True))


def test_rotation_sees_through_votes_at_any_angle():
    target = holding(TRUE, SCENE.keypoints[TRUE] + np.float32([0, 0, 0, 1]))
    decoy = holding(FALSE, random_model(1, tracks=18).keypoints)
    assert ranking("vote", target, decoy) == [(DECOY, 18), (TARGET, 12)]
    assert ranking("rotation", target, decoy)[0] == (TARGET, 12)


def test_ransac_sees_through_upright_votes_at_any_place():
    scattered = np.c_[random_model(1, tracks=18).keypoints[:, :3], SCENE.keypoints[FALSE, 3]]
    target = holding(TRUE, SCENE.keypoints[TRUE] * np.float32([0.5, 0.8, 1, 1]))
    decoy = holding(FALSE, scattered)
    assert ranking("vote", target, decoy) == [(DECOY, 18), (TARGET, 12)]
    assert ranking("rotation", target, decoy) == [(DECOY, 18), (TARGET, 12)]
    assert ranking("ransac", target, decoy)[0] == (TARGET, 12)


def test_pairwise_ignores_a_repeated_pattern():
    target, decoy = model_of(SCENE.vectors[TRUE]), holding(FALSE, SCENE.keypoints[FALSE])
    assert ranking("vote", target, decoy)[0][0] == DECOY
    assert ranking("pairwise", target, decoy)[0][0] == TARGET


@pytest.mark.parametrize("method", ["vote", "rotation", "ransac"])
def test_a_server_gives_the_same_answer_as_one_process(method, server, known_photos, stranger):
    options = {"method": method, "max_bytes": 4096}
    with Client(server.address) as client, Catalog(server.catalog) as catalog:
        served = client.search(known_photos[0], **options)
        assert served.ranking == catalog.search(known_photos[0], **options).ranking
        assert served.object == known_photos[0].parent.name
        assert client.search(stranger, **options).verdict == "no_match"


def test_pairwise_runs_in_one_process_only(server, known_photos):
    with Client(server.address) as client, Catalog(server.catalog) as catalog:
        result = catalog.search(known_photos[0], method="pairwise", max_bytes=4096)
        assert result.object == known_photos[0].parent.name
        with pytest.raises(RequestError, match="pairwise"):
            client.search(known_photos[0], method="pairwise")
