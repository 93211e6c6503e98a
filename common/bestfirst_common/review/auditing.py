"""Searching a catalog with its own photos, to find the objects that may be missed or mistaken."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, NamedTuple

import cv2
import numpy as np

from bestfirst_common.catalog.database import Database
from bestfirst_common.catalog.finding import Filter
from bestfirst_common.catalog.records import find_record, read_jpeg
from bestfirst_common.catalog.workers import Workers
from bestfirst_common.imaging.cropping import Crop
from bestfirst_common.imaging.fingerprint import is_copy
from bestfirst_common.imaging.photo import read_photo
from bestfirst_proto.arrays import Array
from bestfirst_proto.errors import EmptyCatalogError, NotFoundError, RequestError
from bestfirst_proto.scope import Scope
from bestfirst_proto.updates import Update

MOST_VIEWS = 3  # searched for one object: more take longer, fewer may overlook a shared side
SURE = 0.9  # its own photo is an easy case, so less confidence than this makes an object hard

# A visitor's photo: the object fills most of it, and is seen a little from the side.
FRAME_PIXELS = 480
CORNERS = np.array([[0.12, 0.06], [0.9, 0.16], [0.86, 0.88], [0.08, 0.94]], np.float32)
BLUR, NOISE = 1.0, 4.0  # σ in pixels, and in grey levels

FindingKind = Literal["hard", "duplicate", "confusable"]
Search = Callable[[Array, list[int]], Update]
"""Searches for a photo, as if the objects with these keys were not there."""


class Finding(NamedTuple):
    kind: FindingKind
    ids: tuple[str, ...]


@dataclass(frozen=True)
class Auditor:
    database: Database
    search: Search
    tag: str | None = None

    def findings(self, advance: Callable[[], object] = lambda: None) -> list[Finding]:
        """`advance` is called after each object."""
        with self.database.reading() as connection:
            ids = Filter(tag=self.tag).ids(connection, None, None)
        found: set[Finding] = set()
        pool = ThreadPoolExecutor(Workers.count, "bestfirst-audit")
        try:
            for findings in pool.map(self._examine, ids):
                found.update(findings)
                advance()
        finally:
            pool.shutdown(cancel_futures=True)
        return sorted(_joined(found))

    def _examine(self, id: str) -> list[Finding]:
        """An object's own match would hide its look-alikes, so it is also searched without it."""
        key, views = self._read(id)
        views = views[:: math.ceil(len(views) / MOST_VIEWS) or 1]
        jpegs, photos = [jpeg for jpeg, _ in views], [as_visitors_photo(*view) for view in views]
        results = [self.search(photo, []) for photo in photos]
        is_found = any(_is_sure_of(result, id) for result in results)
        with suppress(EmptyCatalogError, RequestError):  # it is alone, or alone with its tag
            results += [self.search(photo, [key]) for photo in photos]
        rivals = {name for result in results for name in _named_by(result)} - {id}
        findings = [
            Finding("duplicate" if self._has_copy(rival, jpegs) else "confusable", (id, rival))
            for rival in rivals
        ]
        return findings or [Finding("hard", (id,))] * bool(photos and not is_found)

    def _read(self, id: str) -> tuple[int, list[tuple[bytes, Crop | None]]]:
        """An object's key and its photos. One that has just been removed has none."""
        with suppress(NotFoundError), self.database.reading() as connection:
            record = find_record(connection, id, Scope(self.tag))
            jpegs = [read_jpeg(connection, id, one.view.digest) for one in record.views]
            views = zip(jpegs, record.views, strict=True)
            return record.key, [(jpeg, one.view.crop()) for jpeg, one in views if jpeg]
        return 0, []

    def _has_copy(self, id: str, jpegs: list[bytes]) -> bool:
        return any(is_copy(one, other) for one, _ in self._read(id)[1] for other in jpegs)


def as_visitors_photo(jpeg: bytes, crop: Crop | None = None) -> Array:
    """The photo itself would always be found, as each of its features has an exact match."""
    longest = round(FRAME_PIXELS / crop.side) if crop else FRAME_PIXELS
    pixels = read_photo(jpeg, longest=longest, colour=True).pixels
    pixels = crop.on_plain_backdrop(pixels) if crop else pixels
    size = np.array(pixels.shape[1::-1], np.float32)
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)
    frame_from_view = cv2.getPerspectiveTransform(corners * size, CORNERS * size)
    wall = cv2.mean(pixels)
    seen = cv2.warpPerspective(pixels, frame_from_view, pixels.shape[1::-1], borderValue=wall)
    noise = np.random.default_rng(0).standard_normal((*seen.shape[:2], 1), np.float32)
    return np.clip(cv2.GaussianBlur(seen, (0, 0), BLUR) + NOISE * noise, 0, 255).astype(np.uint8)


def _is_sure_of(result: Update, id: str) -> bool:
    return result.object == id and result.confidence >= SURE


def _named_by(result: Update) -> list[str]:
    return [*result.ties, *filter(None, [result.object])]


def _joined(found: set[Finding]) -> set[Finding]:
    """Findings of one kind that share an object become one."""
    groups: dict[tuple[FindingKind, str], frozenset[str]] = {}
    for kind, ids in found:
        group = frozenset(ids).union(*(groups.get((kind, id), ()) for id in ids))
        groups.update({(kind, id): group for id in group})
    distinct = {(kind, group) for (kind, _), group in groups.items()}
    return {Finding(kind, tuple(sorted(group))) for kind, group in distinct}
