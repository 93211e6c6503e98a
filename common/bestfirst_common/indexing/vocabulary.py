"""Keeping the catalog's vocabulary as large as the catalog, with nobody asking for it."""

import logging
import threading
import time
import uuid
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress

from sqlalchemy import Connection, or_, select, true

from bestfirst_common.catalog.database import Database, ReplacedError
from bestfirst_common.catalog.records import count_tracks
from bestfirst_common.catalog.schema import catalog, vocabulary
from bestfirst_common.indexing.cache_folder import erase_removed
from bestfirst_common.indexing.changeset import Changeset
from bestfirst_proto import codec
from bestfirst_proto.errors import CatalogError

log = logging.getLogger(__name__)


LEASE_SECONDS = 10.0
"""How long a trainer that was killed keeps others from taking over. A live one renews its lease."""

TRACKS_UNSEEN = catalog.c.tracks_added - vocabulary.c.tracks_added_then
"""The tracks added since the last training. It is repeated when they outnumber those it saw, so
all trainings together cost twice the last one."""
WITH_VOCABULARY = catalog.join(vocabulary, true())
OF_EARLIER_CODEC = vocabulary.c.codec < codec.VERSION

_IS_DUE = or_(vocabulary.c.trained_on < TRACKS_UNSEEN, OF_EARLIER_CODEC)
_OUTGROWN = select(_IS_DUE).select_from(WITH_VOCABULARY)


def keep_trained(database: Database) -> None:
    """Call after each commit. A failure only leaves searches slower, so it is not an error."""
    try:
        erase_removed(database)
        while holder := _take_lease(database):
            _train(database, holder)
    except (CatalogError, ReplacedError) as error:
        log.warning("The vocabulary will be trained later. %s", error)


def _take_lease(database: Database) -> str | None:
    """A name to hold the lease under, if training is due and nobody else is at it."""
    with database.reading() as connection:
        if not connection.scalar(_OUTGROWN):
            return None
    with database.locked() as connection:
        holder, now, until = uuid.uuid4().hex, time.time(), vocabulary.c.lease_until
        free = or_(until < now, until > now + 2 * LEASE_SECONDS)  # or from a clock far ahead
        claim = vocabulary.update().where(free)
        claim = claim.values(lease_holder=holder, lease_until=now + LEASE_SECONDS)
        taken = connection.scalar(_OUTGROWN) and connection.execute(claim).rowcount
    return holder if taken else None


def _train(database: Database, holder: str) -> None:
    from bestfirst_common.index.training import train_tree  # numba, which most writes do without

    def update_if_held(**values: object) -> None:
        with database.locked() as connection:
            held = vocabulary.update().where(vocabulary.c.lease_holder == holder)
            connection.execute(held.values(values))

    def trained() -> dict[str, object]:
        changeset = Changeset.since(database, 0)
        with database.reading() as connection:
            tracks_added, track_count = _tracks_added(connection), count_tracks(connection)
        vectors = (model.vectors for _, model, _ in changeset.added_objects())
        tree = train_tree(vectors, track_count=track_count, axes=codec.AXES).to_bytes()
        return {"tree": tree, "trained_on": track_count, "tracks_added_then": tracks_added}

    released = {"lease_holder": None, "lease_until": 0}
    try:
        values = run_in_background(
            trained,
            lambda: update_if_held(lease_until=time.time() + LEASE_SECONDS),
            LEASE_SECONDS / 4,
        )
        generation = vocabulary.c.generation + 1
        update_if_held(generation=generation, codec=codec.VERSION, **values, **released)
    except BaseException:
        with suppress(CatalogError):
            update_if_held(**released)
        raise


def _tracks_added(connection: Connection) -> int:
    return int(connection.execute(select(catalog.c.tracks_added)).scalar_one())


def run_in_background[T](
    job: Callable[[], T], meanwhile: Callable[[], object], every_seconds: float
) -> T:
    """The result of `job`, which runs on a thread while this one keeps calling `meanwhile`."""
    future: Future[T] = Future()

    def work() -> None:
        try:
            future.set_result(job())
        except BaseException as error:
            future.set_exception(error)

    # A daemon, unlike an executor's thread, lets Ctrl-C end the program in the middle of the job.
    threading.Thread(target=work, name="bestfirst-index", daemon=True).start()
    while not wait([future], every_seconds).done:
        meanwhile()
    return future.result()
