"""A cropped view in a search: the picture that the verdict sees, and the way back to the photo."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from bestfirst_common.geometry.evidence import ease_perspective
from bestfirst_common.geometry.pixels import Picture
from bestfirst_common.imaging.cropping import Crop
from bestfirst_common.imaging.photo import read_photo
from bestfirst_common.scoring.verdict import Detection
from bestfirst_proto.arrays import Floats


@dataclass(frozen=True, kw_only=True)
class CroppedPicture(Picture):
    crop: Crop

    @classmethod
    def of(cls, jpeg: bytes, longest: int, crop: Crop) -> Self:
        """The box is decoded as any view is, so a plain margin within a loose outline goes too."""
        ample = math.ceil(2 * longest / crop.side)
        rgb, mask = crop.cut(read_photo(jpeg, longest=ample, colour=True).pixels)
        boxed = Picture.decode(rgb, longest)
        boxed.pixels[..., 3] &= cv2.resize(
            mask, boxed.pixels.shape[1::-1], interpolation=cv2.INTER_AREA
        )
        return cls(boxed.pixels, boxed.box, crop=crop)

    @cached_property
    def outline(self) -> Floats:
        return self.crop.outline


def in_whole_photo(detection: Detection, crop: Crop) -> Detection:
    """The detection, with its fit and its pairs in the longer sides of the uncropped photo."""
    left, top = crop.origin
    fit = detection.query_from_view @ [[1, 0, -left], [0, 1, -top], [0, 0, crop.side]]
    ease_perspective(fit, complex(*crop.in_photo.mean(axis=0)), crop.photo_extent)
    pairs = detection.pairs
    if pairs is not None:
        pairs = np.hstack([pairs[:, :2], pairs[:, 2:] * crop.side + crop.origin])
    return replace(detection, query_from_view=fit, pairs=pairs)
