"""Searching a catalog with its own photos, to find the objects that may be missed or mistaken."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

import cv2
import numpy as np

from bestfirst_common.catalog.database import Database
from bestfirst_common.catalog.finding import Filter
from bestfirst_common.catalog.records import find_record, read_jpeg
from bestfirst_common.catalog.workers import Workers
from bestfirst_common.imaging.fingerprint import is_copy
from bestfirst_common.imaging.photo import read_photo
from bestfirst_proto.arrays import Array
from bestfirst_proto.errors import NotFoundError
from bestfirst_proto.scope import Scope
from bestfirst_proto.updates import Update

MOST_VIEWS = 3  # searched for one object: time against overlooking a side that it shares
SURE = 0.9  # an own photo is an easy case, so less confidence than this is a warning
CLOSE = 0.5  # of the object's own score: a rival with more could win on a worse photo

# A visitor's photo: the object fills most of it, and is seen a little from the side.
FRAME_PIXELS = 480
CORNERS = np.array([[0.12, 0.06], [0.9, 0.16], [0.86, 0.88], [0.08, 0.94]], np.float32)
BLUR, NOISE = 1.0, 4.0  # σ in pixels, and in grey levels

Kind = Literal["hard", "duplicate", "confusable"]
Search = Callable[..., Update]


class Finding(NamedTuple):
    kind: Kind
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
        return sorted(_without_repeats(found))

    def _examine(self, id: str) -> list[Finding]:
        search = partial(self.search, tag=self.tag)
        jpegs = self._photos_of(id)
        step = max(1, -(-len(jpegs) // MOST_VIEWS))
        results = [search(as_visitors_photo(jpeg)) for jpeg in jpegs[::step]]
        rivals = {rival for result in results for rival in _rivals(result, id)}
        copies = {rival for rival in rivals if self._has_copy(rival, jpegs)}
        groups: dict[Kind, set[str]] = {"duplicate": copies, "confusable": rivals - copies}
        findings = [Finding(kind, tuple(sorted({id, *ids}))) for kind, ids in groups.items() if ids]
        if results and not rivals and not any(_is_sure_of(result, id) for result in results):
            findings.append(Finding("hard", (id,)))
        return findings

    def _photos_of(self, id: str) -> list[bytes]:
        with suppress(NotFoundError), self.database.reading() as connection:  # if just removed
            views = find_record(connection, id, Scope(self.tag)).views
            return [jpeg for one in views if (jpeg := read_jpeg(connection, id, one.view.digest))]
        return []

    def _has_copy(self, id: str, jpegs: list[bytes]) -> bool:
        return any(is_copy(one, other) for one in self._photos_of(id) for other in jpegs)


def as_visitors_photo(jpeg: bytes) -> Array:
    """The photo itself would always be found, as each of its features has an exact match."""
    pixels = read_photo(jpeg, longest=FRAME_PIXELS, colour=True).pixels
    size = np.array(pixels.shape[1::-1], np.float32)
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)
    frame_from_view = cv2.getPerspectiveTransform(corners * size, CORNERS * size)
    wall = cv2.mean(pixels)
    seen = cv2.warpPerspective(pixels, frame_from_view, pixels.shape[1::-1], borderValue=wall)
    noise = np.random.default_rng(0).standard_normal((*seen.shape[:2], 1), np.float32)
    return np.clip(cv2.GaussianBlur(seen, (0, 0), BLUR) + NOISE * noise, 0, 255).astype(np.uint8)


def _is_sure_of(result: Update, id: str) -> bool:
    return result.object == id


def _rivals(result: Update, id: str) -> set[str]:
    named = {*result.ties, *filter(None, [result.object])}
    return named - {id}


def _without_repeats(found: set[Finding]) -> Iterator[Finding]:
    """Each object of a group reports it, though some may see only a part of it."""
    groups: dict[str, list[set[str]]] = {}
    for finding in sorted(found, key=lambda one: (one.kind != "duplicate", -len(one.ids), one)):
        ids = set(finding.ids)
        if not any(ids <= group for group in groups.get(finding.ids[0], [])):
            for id in ids:
                groups.setdefault(id, []).append(ids)
            yield finding
