"""What every scoring rule gives: a ranking, and the objects that it is sure of."""

from dataclasses import dataclass
from typing import Literal

from bestfirst_proto.arrays import Floats


@dataclass(frozen=True)
class Sighting:
    """A recognised object and where it is. Coordinates are in units of a photo's longer side."""

    object: int
    score: float
    view: int
    photo: int
    """The query photo that `query_from_view` leads to."""
    query_from_view: Floats
    """(3, 3)."""
    shape: Literal["solid", "flat", "unknown"] = "unknown"
    pairs: Floats | None = None
    """(k, 4), on request: x and y in the query, then x and y in the view."""


@dataclass(frozen=True)
class Standing:
    objects: list[int]
    """The keys of at most `Options.top` objects, best first."""
    scores: list[float]
    sightings: tuple[Sighting, ...] = ()
    """Empty until the verdict is `match`. The first is the answer."""
    ties: tuple[int, ...] = ()
    """The other objects that fit as well as the answer."""
