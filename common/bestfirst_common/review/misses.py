"""The photos of failed searches, which a server keeps for a while if it is told to."""

import hashlib
import time
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, func, select

from bestfirst_common.catalog.database import Database
from bestfirst_common.catalog.schema import missed_photos, misses
from bestfirst_common.imaging.photo import PhotoSource
from bestfirst_common.imaging.stored_photo import VIEW_PIXELS, thumbnail_of
from bestfirst_common.review.naming import Named, names_of
from bestfirst_proto.errors import NotFoundError
from bestfirst_proto.scope import Scope
from bestfirst_proto.updates import Update

VERDICTS = ("no_match", "ambiguous")
SENT_SOURCE = "missed photos"
"""The label of a search for a sent photo's candidates. Its first search was counted already."""
MAX_PHOTOS = 2000
MAX_BYTES = 200 * 1024**2
CANDIDATES = 4

_DAY_SECONDS = 86_400


@dataclass(frozen=True)
class Miss:
    id: str
    time: float
    verdict: str
    candidates: list[Named]
    """The objects that it came nearest to, best first."""


@dataclass(frozen=True)
class MissPage:
    misses: list[Miss]
    next: float | None
    total: int


def shrink_for_keeping(photo: PhotoSource) -> bytes:
    """As large as a view, and with no tags, so with no GPS position."""
    return thumbnail_of(photo, VIEW_PIXELS)


def keep(database: Database, jpeg: bytes, result: Update, tag: str | None, days: int) -> None:
    """`tag` is the one that was searched. A photo that fails again is kept once."""
    id = hashlib.sha256(f"{tag}\n".encode() + jpeg).hexdigest()[:24]
    nearest = dict.fromkeys([*result.ties, *(ranked.object for ranked in result.ranking)])
    database.check_writable()
    with database.locked() as connection:
        _delete(connection, misses.c.id == id)
        now = time.time()
        row = {"id": id, "time": now, "expires": now + days * _DAY_SECONDS, "tag": tag or ""}
        verdict = result.verdict if result.verdict in VERDICTS else "no_match"  # as its sender saw
        found = {"verdict": verdict, "candidates": list(nearest)[:CANDIDATES]}
        connection.execute(misses.insert(), {**row, **found, "size": len(jpeg)})
        connection.execute(missed_photos.insert(), {"miss": id, "jpeg": jpeg})
        _make_room(connection)


def read_page(connection: Connection, scope: Scope, before: float | None, limit: int) -> MissPage:
    """The newest first."""
    listed = select(misses).where(*_kept(scope)).order_by(misses.c.time.desc()).limit(limit + 1)
    if before is not None:
        listed = listed.where(misses.c.time < before)
    rows = connection.execute(listed).all()
    names = names_of(connection, scope, (id for row in rows for id in row.candidates))
    page = [
        Miss(row.id, row.time, row.verdict, [names[id] for id in row.candidates if id in names])
        for row in rows[:limit]
    ]
    total = connection.execute(select(func.count()).where(*_kept(scope))).scalar_one()
    return MissPage(page, page[-1].time if len(rows) > limit else None, total)


def read_jpeg(connection: Connection, scope: Scope, id: str) -> bytes:
    stored = select(missed_photos.c.jpeg).join(misses, misses.c.id == missed_photos.c.miss)
    jpeg: bytes | None = connection.scalar(stored.where(misses.c.id == id, *_kept(scope)))
    if jpeg is None:
        raise NotFoundError("That photo is no longer kept: it expired, or someone dealt with it.")
    return jpeg


def discard(database: Database, scope: Scope, id: str) -> None:
    with database.locked() as connection:
        _delete(connection, misses.c.id == id, *_kept(scope))
    database.scrub()


def wipe_expired(database: Database) -> None:
    expired = misses.c.expires <= time.time()
    with database.reading() as connection:
        if not connection.scalar(select(func.count()).where(expired)):
            return
    with database.locked() as connection:
        _delete(connection, expired)
    database.scrub()


def _kept(scope: Scope) -> list[ColumnElement[bool]]:
    fresh = misses.c.expires > time.time()
    return [fresh] if scope.tag is None else [fresh, misses.c.tag == scope.tag]


def _make_room(connection: Connection) -> None:
    """The tag that has the most gives up its oldest, so a flood on one does not empty another."""
    by_tag = select(misses.c.tag, func.count(), func.sum(misses.c.size)).group_by(misses.c.tag)
    while True:
        tags, counts, sizes = zip(*connection.execute(by_tag), strict=True)
        if sum(counts) <= MAX_PHOTOS and sum(sizes) <= MAX_BYTES:
            return
        shares = counts if sum(counts) > MAX_PHOTOS else sizes
        oldest = select(misses.c.id).where(misses.c.tag == tags[shares.index(max(shares))])
        id = connection.scalar(oldest.order_by(misses.c.time).limit(1))
        _delete(connection, misses.c.id == id)


def _delete(connection: Connection, *which: ColumnElement[bool]) -> None:
    ids = select(misses.c.id).where(*which)
    connection.execute(missed_photos.delete().where(missed_photos.c.miss.in_(ids)))
    connection.execute(misses.delete().where(*which))
