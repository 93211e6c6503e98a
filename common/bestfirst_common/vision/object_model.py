"""All that a search needs to know about one object."""

from dataclasses import dataclass

from bestfirst_proto.arrays import Floats, Ints


@dataclass(frozen=True)
class ObjectModel:
    """An object's t tracks, their m observations, and its v views.

    A track is one physical point with one representative descriptor. A feature that only one
    view sees is a track with one observation. Tracks seen in most views come first.
    """

    vectors: Ints
    """int8 (t, codec.AXES)."""
    positions: Floats
    """float32 (t, 3), NaN where the track has no 3D point."""
    parts: Ints
    """int8 (t,): the reconstruction that a position belongs to, or -1. Each has its own frame."""
    tracks: Ints
    """int32 (m,), ascending: the track of each observation."""
    views: Ints
    """uint8 (m,): the view of each observation."""
    keypoints: Floats
    """float32 (m, 4), in the units of `Located.keypoints`."""
    extents: Floats
    """float32 (v, 2): each view's width and height, in units of its longer side."""
