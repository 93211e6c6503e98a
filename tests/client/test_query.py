import math
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bestfirst import QueryFeatures, RequestError
from bestfirst.query import Query
from bestfirst_proto.features import Features
from bestfirst_proto.limits import MAX_FEATURES
from bestfirst_proto.packing import RECORD_BYTES, unpack
from bestfirst_proto.requests import parse
from tests.support.wire import frames_of


def features(count, placed=0):
    random = np.random.default_rng(count)
    made = Features.of_one_photo(
        random.uniform(0.01, 1, (count, 4)).astype(np.float32),
        random.integers(0, 100, (count, 128), np.uint8),
    )
    made.positions[:placed] = 1
    made.photos[placed:] = bool(placed)
    return made


def query_of(*tiers, **options):
    return Query(QueryFeatures([(640, 480)], tiers), **options)


def counts(sent):
    return [len(parse(frame).features) // RECORD_BYTES["compact"] for frame in sent]


def update(query, sequence, verdict="searching", attempt=0):
    about = {"query_id": query.id, "attempt": attempt}
    return {"t": "update", "sequence": sequence, "verdict": verdict, **about}


def test_batches_end_at_the_checkpoints():
    assert counts(frames_of(query_of(features(130)))) == [16, 16, 32, 56, 10]
    assert counts(frames_of(query_of(features(130), early_stop=False))) == [16, 114]


def test_a_query_with_no_features_is_one_empty_batch():
    assert counts(frames_of(query_of())) == [0]


def test_a_large_budget_stops_at_the_most_features():
    assert sum(counts(frames_of(query_of(features(3000), max_bytes=10**6)))) == MAX_FEATURES


@given(st.integers(250, 9000), st.booleans(), st.sampled_from(["compact", "sift"]), st.booleans())
def test_the_budget_is_kept_and_used(budget, early_stop, encoding, has_3d):
    made = features(900, placed=40 * has_3d)
    sent = frames_of(query_of(made, max_bytes=budget, early_stop=early_stop, encoding=encoding))
    assert budget - RECORD_BYTES[encoding] - 40 < sum(map(len, sent)) <= budget
    batches = [parse(frame) for frame in sent]
    received = [unpack(b.features, encoding, b.positions, b.photos) for b in batches]
    photos = np.concatenate([batch.photos for batch in received])
    placed = np.concatenate([np.isfinite(batch.positions[:, 0]) for batch in received])
    assert photos.tolist() == made.photos[: len(photos)].tolist()
    assert placed.sum() == min(40 * has_3d, len(placed))


def test_a_budget_that_holds_no_feature_is_refused():
    with pytest.raises(RequestError, match="holds no feature"):
        query_of(features(20), max_bytes=100, encoding="sift").next_frame()


def test_a_finer_tier_is_extracted_only_when_it_is_needed():
    extracted = []

    def tiers():
        for count in (40, 100):
            extracted.append(count)
            yield features(count)

    query = Query(QueryFeatures([(640, 480)], tiers()))
    query.next_frame(), query.next_frame()
    assert extracted == [40]
    query.preparation()()
    assert extracted == [40, 100]


def test_the_window_opens_for_a_slow_answer_and_holds_two():
    query = query_of(features(300))
    before = time.monotonic()
    query.next_frame()
    assert before < query.due_at() < math.inf
    query.next_frame()
    assert query.due_at() == math.inf
    query.receive(update(query, 2))
    assert query.due_at() == 0


def test_the_result_counts_what_was_on_its_way_and_replays():
    query = query_of(features(300))
    sent = [query.next_frame()]
    query.restart()
    sent += [query.next_frame(), query.next_frame()]
    assert (parse(sent[1]).attempt, parse(sent[1]).features) == (1, parse(sent[0]).features)
    assert query.receive(update(query, 1, "match", attempt=0)) == []
    (result,) = query.receive(update(query, 1, "match", attempt=1))
    assert (result.bytes_sent, result.features_sent) == (sum(map(len, sent)), 32)


def test_a_stated_focal_length_means_what_it_does_in_exif(monkeypatch):
    seen = []
    monkeypatch.setattr(
        "bestfirst_common.sfm.structure.multi_view_features",
        lambda photos: seen.extend(photos) or (),
    )
    QueryFeatures.of([np.zeros((300, 400), np.uint8)] * 2, focal=math.hypot(36, 24))
    assert [photo.focal for photo in seen] == pytest.approx([500 / 400] * 2)
