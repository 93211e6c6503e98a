"""One stream of features from several photos of the same thing."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from bestfirst_common.vision.photo import Photo
from bestfirst_common.vision.sift import query_features
from bestfirst_proto.features import Features


def multi_view_features(photos: Sequence[Photo]) -> Iterator[Features]:
    """The features of all the photos, best first."""
    views = [Features.join(list(query_features(photo))) for photo in photos]
    counts = [len(view) for view in views]
    features = replace(
        Features.join(views), photos=np.repeat(np.arange(len(views), dtype=np.uint8), counts)
    )
    ranks = np.concatenate([np.arange(count) for count in counts])
    yield features[np.argsort(ranks, kind="stable")]
