"""A query's features, extracted only as far as a search asks for them."""

import math
import threading
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from bestfirst_common.features.query import (
    query_features,
    read_detailed_photo,
    read_query_photo,
    region_features,
)
from bestfirst_common.imaging.patches import cut_patch
from bestfirst_common.imaging.photo import Photo, PhotoSource, focal_from_35mm
from bestfirst_proto.camera import Camera, centred_camera, checked_camera
from bestfirst_proto.errors import LimitError, RequestError
from bestfirst_proto.features import Features
from bestfirst_proto.limits import MAX_PHOTOS
from bestfirst_proto.options import Size
from bestfirst_proto.patches import PatchRequest
from bestfirst_proto.regions import RegionRequest

_NO_FEATURES = Features.of_one_photo(np.empty((0, 4), np.float32), np.empty((0, 128), np.uint8))


class QueryFeatures:
    """Pass one to `search` in place of the photos, to search again without extracting again."""

    def __init__(
        self,
        sizes: Sequence[Size],
        tiers: Iterable[Features],
        photos: Sequence[PhotoSource] = (),
        original: PhotoSource | None = None,
    ) -> None:
        """Without the `photos` that they are of, a search can send no pixels and no regions.

        Regions are cut from `original`, if the only photo is a shrunk copy of that.
        """
        self.sizes, self.has_pixels = tuple(sizes), bool(photos)
        self._photos = list(photos)
        self.original = photos[0] if original is None and len(photos) == 1 else original
        self._tiers = iter(tiers)
        self._features = next(self._tiers, _NO_FEATURES)
        self._exhausted = False
        self._lock = threading.Lock()

    @classmethod
    def of(cls, photos: PhotoSource | Sequence[PhotoSource], *, focal: float | None = None) -> Self:
        """The features of a photo, or of a list of photos of one object.

        `focal` is the 35 mm equivalent focal length, in place of what EXIF says.
        """
        sources: Sequence[Any] = photos if isinstance(photos, list | tuple) else [photos]
        if not sources:
            raise RequestError("A query needs at least one photo.")
        if len(sources) > MAX_PHOTOS:
            raise LimitError(f"A query may have {MAX_PHOTOS} photos, not {len(sources)}.")
        read = [read_query_photo(source) for source in sources]
        if focal is not None:
            if not 0 < focal < math.inf:
                raise RequestError(f"The focal length must be above 0 mm, not {focal}.")
            read = [replace(photo, focal=focal_from_35mm(focal, photo.size)) for photo in read]
        if len(read) == 1:
            return cls([read[0].size], query_features(read[0]), read, sources[0])
        # Only several photos need SciPy, which takes longer to load than a search.
        from bestfirst_common.sfm.structure import multi_view_features

        return cls([photo.size for photo in read], multi_view_features(read), read)

    def camera(self, given: str | Sequence[float] | None) -> Camera | None:
        """The intrinsics for a pose: those given, or else those that the photos state."""
        focals = {photo.focal if isinstance(photo, Photo) else None for photo in self._photos}
        if len(set(self.sizes)) > 1 or (given is None and len(focals) > 1):
            raise RequestError("For a pose, take all the photos with one camera, held one way.")
        if given is not None:
            return checked_camera(given, self.sizes)
        focal = next(iter(focals), None)
        return centred_camera(focal, self.sizes[0]) if focal else None

    def patch(self, request: PatchRequest) -> bytes:
        photo = self._photos[request.photo] = read_query_photo(self._photos[request.photo])
        return cut_patch(photo, request)

    def detailed_patch(self, request: PatchRequest) -> bytes:
        return cut_patch(self._detailed(), request)

    def region(self, request: RegionRequest) -> Features:
        return next(region_features(self._detailed(), request), _NO_FEATURES)

    def _detailed(self) -> Photo:
        assert self.original is not None
        self.original = read_detailed_photo(self.original)
        return self.original

    def has_ready(self, count: int) -> bool:
        """Whether `first(count)` would return without extracting."""
        return self._exhausted or len(self._features) >= count

    def first(self, count: int) -> Features:
        """The best `count` features, or all of them if there are fewer."""
        with self._lock:
            while not self.has_ready(count):
                tier = next(self._tiers, None)
                if tier is None:
                    self._exhausted = True
                else:
                    self._features = Features.join([self._features, tier])
            return self._features[:count]


Photos = PhotoSource | Sequence[PhotoSource] | QueryFeatures
