"""A photo's features together with what is known of its camera."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bestfirst_common.vision.cameras import USUAL_FOCAL
from bestfirst_common.vision.photo import Photo
from bestfirst_proto.arrays import Floats
from bestfirst_proto.codec import root_sift
from bestfirst_proto.features import Features

MATCHED_FEATURES = 1500
"""Only a view's best features are linked to other views. The time grows with the square."""


@dataclass(frozen=True)
class View:
    photo: Photo
    features: Features
    """Best first."""

    @property
    def extent(self) -> Floats:
        return np.divide(self.photo.size, max(self.photo.size))

    @property
    def focal(self) -> float:
        return self.photo.focal or USUAL_FOCAL

    @cached_property
    def xy(self) -> Floats:
        """The keypoints from the photo's centre."""
        return self.features.keypoints[:, :2] - self.extent / 2

    @cached_property
    def roots(self) -> Floats:
        """The descriptors to match, as whole numbers: their products are exact on any machine."""
        return root_sift(self.features.descriptors[:MATCHED_FEATURES])
