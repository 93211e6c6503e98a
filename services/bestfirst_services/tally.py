"""Counting ended searches in the catalog, for Review, without ever making a search wait."""

import logging
import threading
import time
from collections import Counter
from datetime import date

from bestfirst_common.catalog.database import Database
from bestfirst_common.review import misses
from bestfirst_common.review.searches import CountKey, add_counts
from bestfirst_proto.errors import BestfirstError
from bestfirst_proto.frames import Frame

log = logging.getLogger(__name__)

WRITE_SECONDS = 2.0  # longer writes less often, and loses more counts in a crash
SWEEP_SECONDS = 60.0
CLOSE_SECONDS = 3.0
MOST_WAITING = 100_000  # kinds of search, while the catalog cannot be written


class Tally:
    """Its thread also wipes expired misses, as every server has one, whatever its options."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._counts: Counter[CountKey] = Counter()
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._keep_writing, daemon=True)
        self._thread.start()

    def count(self, result: Frame) -> None:
        if (verdict := result["verdict"]) == "cancelled" or result["source"] == misses.SENT_SOURCE:
            return
        # A failed search's tag may be any text at all.
        tag = "" if verdict == "failed" else result.get("tag", "")
        key = CountKey(date.today().isoformat(), tag, verdict, result.get("object") or "")
        with self._lock:
            if key in self._counts or len(self._counts) < MOST_WAITING:
                self._counts[key] += 1

    def close(self) -> None:
        self._closing.set()
        self._thread.join(CLOSE_SECONDS)

    def _keep_writing(self) -> None:
        sweep_at, is_failing, is_last = 0.0, False, False
        while not is_last:
            is_last = self._closing.wait(WRITE_SECONDS)
            try:
                self._write()
                if time.monotonic() > sweep_at:
                    sweep_at = time.monotonic() + SWEEP_SECONDS
                    misses.wipe_expired(self._database)
                is_failing = False
            except BestfirstError as error:
                if not is_failing:
                    log.warning("Searches are not counted for now: %s", error)
                is_failing = True

    def _write(self) -> None:
        with self._lock:
            counts = self._counts.copy()
        if not counts:
            return
        self._database.check_writable()
        with self._database.locked() as connection:
            add_counts(connection, counts)
        with self._lock:
            self._counts -= counts
