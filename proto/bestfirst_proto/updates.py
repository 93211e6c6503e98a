"""What a server sends back."""

from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal, Self

from bestfirst_proto.frames import Frame

Verdict = Literal["searching", "match", "ambiguous", "no_match", "cancelled", "failed"]
Shape = Literal["solid", "flat", "unknown"]
Rows = list[list[float]]


@dataclass(frozen=True)
class Ranked:
    object: str
    score: float


@dataclass(frozen=True, kw_only=True)
class Found:
    """A recognised object and its place, in pixels of the upright photos."""

    object: str | None = None
    score: float | None = None
    confidence: float = 0.0
    """From 0 to 1: that `object` is right or, without one, the first of the ranking."""
    mirrored: bool = False
    """Whether the photo shows the object flipped, as in a mirror."""
    metadata: dict[str, Any] = field(default_factory=dict)
    outline: Rows | None = None
    """The matched view's four corners in the query photo, clockwise from the top left."""
    object_outline: Rows | None = None
    """The object itself, as a polygon: `outline` without the view's background, where known."""
    shape: Shape = "unknown"
    view: str | None = None
    """The name of the catalog photo that matched."""
    query_photo: int = 0
    """Which of the query's photos the outline is in."""
    query_from_view: Rows | None = None
    pairs: Rows | None = None
    """On request: x and y in the query, then x and y in the view, for each agreeing feature."""
    camera_from_object: Rows | None = None
    """With `pose`: a 4×4 matrix, in OpenCV's convention. The fields below come with it."""
    unit: Literal["metre", "width"] | None = None
    """The translation's unit: the metre if the object has a width, or else its photo's width."""
    component: int | None = None
    """The reconstruction whose frame it is in. None for a flat object, in the frame of `view`."""
    camera: list[float] | None = None
    """The intrinsics that it was found with."""
    reprojection_error: float | None = None
    """The root mean square, in pixels."""
    rotation_error: float | None = None
    """The standard error in degrees, if `camera` is right."""
    object_points: Rows | None = None
    """With `pairs` too: x and y in the query, then x, y and z in the object's frame."""


@dataclass(frozen=True, kw_only=True)
class Update(Found):
    """The state of a query after a batch. The last one is its result."""

    query_id: str
    verdict: Verdict
    ranking: list[Ranked] = field(default_factory=list)
    ties: list[str] = field(default_factory=list)
    """Copies of `object`; or, if the verdict is `ambiguous`, all the objects that it may be."""
    objects: list[Found] = field(default_factory=list)
    """With `find_all`: each copy of a known object in view. Otherwise an `ambiguous` verdict's
    `ties`. While a search goes on, its own client has those found so far."""
    found: list[Found] = field(default_factory=list)
    """With `find_all`, while the search goes on: those found since the update before."""
    out_of_budget: bool = False
    """With `find_all`: the budget ended the search early, so `objects` may lack some."""
    source: str | None = None
    time: float = 0.0
    sequence: int = 0
    features_sent: int = 0
    bytes_sent: int = 0
    elapsed_ms: float = 0.0
    error: str | None = None
    """Why the verdict is `failed`."""
    cursor: str | None = None
    """In a subscription: pass it as `after` to resume after this update."""
    gap: bool = False
    """In a subscription: updates before this one may have been missed."""

    @property
    def final(self) -> bool:
        return self.verdict != "searching"

    @classmethod
    def from_frame(cls, frame: Frame) -> Self:
        values = {name: value for name, value in frame.items() if name in _UPDATE_FIELDS}
        values["ranking"] = [Ranked(r["object"], r["score"]) for r in frame.get("ranking", ())]
        for key in ("objects", "found"):
            values[key] = [
                Found(**{name: value for name, value in found.items() if name in _FOUND_FIELDS})
                for found in frame.get(key, ())
            ]
        return cls(**values)

    def to_dict(self) -> Frame:
        """The update as plain values, for JSON."""
        values = asdict(self)
        return {"query_id": values.pop("query_id"), "verdict": values.pop("verdict"), **values}


_FOUND_FIELDS = {field.name for field in fields(Found)}
_UPDATE_FIELDS = {field.name for field in fields(Update)}


@dataclass(frozen=True)
class ServerStatus:
    ready: bool
    """Whether a query would be answered."""
    problems: list[str]
    """Sentences on what is down or degraded."""
    objects: int | None
    open_queries: int
    metrics: str | None = None
    """On request: the four services' metrics, in Prometheus's text format."""

    @classmethod
    def from_frame(cls, frame: Frame) -> Self:
        return cls(**{field.name: frame[field.name] for field in fields(cls)})
