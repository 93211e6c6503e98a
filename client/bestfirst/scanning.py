"""Scanning a video, without the socket: which frames to search, and what to announce.

Time here is the video's own, so a recording always scans alike.
"""

import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self, Unpack

import cv2
import numpy as np

from bestfirst_common.features.query import read_query_photo
from bestfirst_common.imaging.photo import Photo, PhotoSource
from bestfirst_proto.arrays import Array
from bestfirst_proto.errors import RequestError
from bestfirst_proto.options import SearchOptions
from bestfirst_proto.updates import Update

SCAN_BUDGET = 8192  # a frame that needs more is better replaced by the next
LOOK_SECONDS = 0.06  # between looks at a frame: CPU against missing a sharp moment
STALE_SECONDS = 0.25  # how far behind a camera we may fall before we drop frames

# Seconds between searches: bytes against how soon a change is noticed.
HURRIED_SECONDS = 0.2  # when the picture is new, or the object may have left
SEEKING_SECONDS = 0.5  # when the picture has hardly changed, and shows nothing known
RESTING_SECONDS = 1.5  # when it has hardly changed, and shows the announced object
SAME_PICTURE = 0.7  # the least likeness of a picture that has hardly changed

BLURRED = 0.7  # of the best sharpness in the last BLUR_SECONDS
BLUR_SECONDS = 0.5  # also how long a plain scene is taken for a blurred one

# Searches in a row that must miss an object before it has left: delay against flicker.
MISSES_IN_A_NEW_PICTURE = 2
MISSES_IN_THE_SAME_PICTURE = 4
RETURN_SECONDS = 1.0  # two objects in view do not take turns faster than this

_InView = str | frozenset[str] | None
"""An object, or all that an ambiguous one may be."""


class ScanOptions(SearchOptions, total=False):
    """The keyword arguments of `scan`. docs/python.md describes them."""

    bgr: bool
    fps: float
    clock: Callable[[], float]
    live: bool
    track: bool


@dataclass(frozen=True, kw_only=True)
class Change(Update):
    """The result of the search that saw an object come, or go (`no_match`).

    With `track`, every frame has one, with the object's place in that frame.
    """

    frame: int
    """The frame's number, from 0."""
    seconds: float
    """The frame's time in the video."""
    left: str | None
    """The object that was in view until now."""
    changed: bool = True
    """False for a tracked frame in which no object came or went."""


class Scanner:
    """Pass each frame to `choose`. Search the photo, if it gives one. Then tell `conclude`."""

    def __init__(self, frames: object, **options: Unpack[ScanOptions]) -> None:
        self.options: dict[str, Any] = {"max_bytes": SCAN_BUDGET, **options}
        self._frame, self._now = -1, 0.0
        self._is_bgr = self.options.pop("bgr", False)
        self._fps = self.options.pop("fps", 30.0)
        self._clock = self.options.pop("clock", lambda: self._frame / self._fps)
        self._is_live = self.options.pop("live", not isinstance(frames, Sequence | np.ndarray))
        if not 0 < self._fps < math.inf:
            raise RequestError(f"The frame rate must be above 0, not {self._fps}.")
        if "query_id" in options:
            raise RequestError("A scan makes many queries; name it with `source`, not `query_id`.")
        self._lag, self._idle_since = 0.0, math.inf
        self._looked_at = self._searched_at = self._replaced_at = -math.inf
        self._recent: deque[tuple[float, float]] = deque()  # times and sharpnesses
        self._searched: FrameSignature | None = None
        self._matched: FrameSignature | None = None
        self._object: _InView = None
        self._replaced: _InView = None
        self._misses = 0

    def choose(self, frame: PhotoSource) -> Photo | None:
        """The frame as a photo to search, unless it is stale, blurred or unchanged."""
        self._frame += 1
        before, self._now = self._now, float(self._clock())
        is_skipped = self._is_stale(self._now - before) or self._is_too_soon()
        photo = None if is_skipped else self._look_at(frame)
        self._idle_since = time.monotonic()
        return photo

    def conclude(self, result: Update | None) -> Change | None:
        """What the frame's result changes, if it was searched."""
        if result is None:
            return None
        if self._frame:  # the first search also connects, or loads the index
            self._lag += time.monotonic() - self._idle_since
        self._idle_since = time.monotonic()
        before = self._object
        if result.verdict in ("match", "ambiguous"):
            self._see(result)
        elif result.verdict == "no_match" and before is not None:
            self._miss()
        if self._object == before:
            return None
        left = before if isinstance(before, str) else None
        return Change(**vars(result), frame=self._frame, seconds=round(self._now, 2), left=left)

    def _is_stale(self, interval: float) -> bool:
        """A camera queues frames while we search. One that makes us wait has none left."""
        had_to_wait = time.monotonic() - self._idle_since > interval / 2
        self._lag = 0.0 if had_to_wait else max(0.0, self._lag - interval)
        return self._is_live and self._lag > STALE_SECONDS

    def _is_too_soon(self) -> bool:
        return self._now < self._looked_at + LOOK_SECONDS

    def _read(self, frame: PhotoSource, number: int) -> Photo:
        if self._is_bgr and isinstance(frame, np.ndarray) and frame.shape[2:] in ((3,), (4,)):
            frame = cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)
        return read_query_photo(frame, name=f"frame {number}")

    def _look_at(self, frame: PhotoSource) -> Photo | None:
        photo = self._read(frame, self._frame)
        signature, self._looked_at = FrameSignature.of(photo.grey), self._now
        if self._is_blurred(signature) or self._now < self._searched_at + self._pause(signature):
            return None
        self._searched, self._searched_at = signature, self._now
        return photo

    def _is_blurred(self, signature: FrameSignature) -> bool:
        self._recent.append((self._now, signature.sharpness))
        while self._recent[0][0] < self._now - BLUR_SECONDS:
            self._recent.popleft()
        return signature.sharpness < BLURRED * max(sharpness for _, sharpness in self._recent)

    def _pause(self, signature: FrameSignature) -> float:
        """How long after the last search this frame deserves one."""
        if self._searched is None:
            return 0.0
        if self._misses:
            return HURRIED_SECONDS
        if not signature.adds_to(self._searched):
            return math.inf
        if signature.likeness(self._searched) < SAME_PICTURE:
            return HURRIED_SECONDS
        return SEEKING_SECONDS if self._object is None else RESTING_SECONDS

    def _see(self, result: Update) -> None:
        self._matched, self._misses = self._searched, 0
        seen = result.object or frozenset(result.ties)
        if self._object in (seen, *result.ties):
            return
        if seen == self._replaced and self._now < self._replaced_at + RETURN_SECONDS:
            self._misses = 1  # so that we look again, even if nothing moves
            return
        self._replaced, self._replaced_at = self._object, self._now
        self._object = seen

    def _miss(self) -> None:
        self._misses += 1
        now, then = self._searched, self._matched
        is_same = now and then and now.likeness(then) >= SAME_PICTURE
        if self._misses >= (MISSES_IN_THE_SAME_PICTURE if is_same else MISSES_IN_A_NEW_PICTURE):
            self._object = self._replaced = None
            self._misses = 0


SHARPNESS_PIXELS = 320  # the scale of a query's first features; finer blur does not hurt them
MINIATURE = (32, 24)  # so coarse that a trembling hand hardly changes it
NOISE_LEVELS = 8  # grey levels by which a still camera's miniature may flicker
REFOCUSED = 1.5  # this much sharper, the same scene is worth another search


@dataclass(frozen=True)
class FrameSignature:
    """Enough of a frame to tell whether it is blurred, and whether it is new."""

    miniature: Array
    """float32 (24, 32), with a mean of zero."""
    sharpness: float
    """Fine detail along the more blurred axis, against the contrast."""

    @classmethod
    def of(cls, grey: Array) -> Self:
        size = [max(2, side * SHARPNESS_PIXELS // max(grey.shape)) for side in grey.shape[::-1]]
        small = cv2.resize(grey, size, interpolation=cv2.INTER_AREA).astype(np.float32)
        miniature = cv2.resize(small, MINIATURE, interpolation=cv2.INTER_AREA)
        detail = min(_spread(cv2.Sobel(small, -1, *axis, ksize=1)) for axis in ((2, 0), (0, 2)))
        return cls(miniature - miniature.mean(), detail / (_spread(small) + NOISE_LEVELS))

    def likeness(self, other: Self) -> float:
        """The correlation of the miniatures: 1 for the same picture, about 0 for another."""
        product = float(np.linalg.norm(self.miniature) * np.linalg.norm(other.miniature))
        return float(np.vdot(self.miniature, other.miniature)) / max(product, 1.0)

    def adds_to(self, other: Self) -> bool:
        """Whether it shows anything that `other` did not."""
        has_moved = np.abs(self.miniature - other.miniature).max() > NOISE_LEVELS
        return bool(has_moved or self.sharpness > REFOCUSED * other.sharpness)


def _spread(values: Array) -> float:
    return float(cv2.meanStdDev(values)[1][0, 0])
