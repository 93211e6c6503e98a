"""The scorer service: gives the verdict, and tells Redis and the client."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass

import msgpack
from prometheus_client import Counter

from bestfirst_common.catalog.database import Database
from bestfirst_common.catalog.directory import Directory
from bestfirst_common.pipeline import Scorer, Verified, findings
from bestfirst_proto.errors import BusyError, CatalogError, LostError
from bestfirst_proto.frames import Batch, Frame
from bestfirst_proto.options import Options
from bestfirst_proto.patches import PatchRequest
from bestfirst_services.rankings.publisher import Publication, Publisher
from bestfirst_services.stage_service import StageService
from bestfirst_services.tally import Tally
from bestfirst_services.transport.envelopes import Answer, Envelope, Opening, Progress, Report, Stop

log = logging.getLogger(__name__)

MAX_OPEN_QUERIES = 16_384
"""Queries that may still be replayed. Past it, the oldest ends before its deadline."""
_REPLAYABLE = (LostError.code, BusyError.code)


@dataclass
class _OpenQuery:
    opening: Opening
    progress: Progress
    ranking: list[Frame]
    heard_first: float
    """When this attempt reached us, on the monotonic clock. The wall clock may jump."""


class ScorerService(StageService):
    name, next_service = "scorer", "ingest"

    def prepare(self) -> None:
        settings = self.settings
        self._publisher = Publisher(settings.redis.get_secret_value(), settings.retention_seconds)
        database = Database(settings.catalog.get_secret_value(), create=True)
        self._directory, self._tally = Directory(database), Tally(database)
        self._open_queries: dict[tuple[str, str], _OpenQuery] = {}
        self._ended_tickets: set[int] = set()
        self._verdicts = Counter("verdicts", "Ended queries.", ["verdict"], **self.metric)
        super().prepare()

    def run(self) -> None:
        super().run()
        self._tally.close()

    def open_stage(self, options: Options) -> Callable[[Verified | Batch], Frame]:
        scorer = Scorer(options, self._directory.picture)

        def score(verified: Verified | Batch) -> Frame:
            try:
                scored = scorer(verified)
                values = findings(scored, options, self._directory)
            except CatalogError:
                raise BusyError("The catalog cannot be read just now; try again.") from None
            if request := scored.request:
                values["patch" if isinstance(request, PatchRequest) else "region"] = vars(request)
            return values

        return score

    def report(self) -> Report:
        return Report(self._publisher.problem)

    def deliver(self, envelopes: list[Envelope]) -> None:
        publications = []
        for envelope in envelopes:
            self._ended_tickets.difference_update(envelope.closed)
            if envelope.opening and envelope.progress:
                publications += self._conclude(envelope, envelope.opening, envelope.progress)
        super().deliver(envelopes)
        # A client that has its result never replays, so Redis must hear of that first.
        if not any(publication.final for publication in publications):
            self.link.flush()
        self._publisher.publish(publications)

    def tick(self, now: float) -> None:
        """End the queries that nobody else will, because their client or ingest has gone."""
        super().tick(now)
        overdue = now - self.settings.query_seconds - 1
        abandoned = []
        while self._open_queries:
            query = next(iter(self._open_queries.values()))
            if query.heard_first > overdue and len(self._open_queries) <= MAX_OPEN_QUERIES:
                break
            values = {"verdict": "failed", "error": "The query was abandoned."}
            abandoned.append(self._record(query.opening, query.progress, values))
        self._publisher.publish(abandoned)
        if len(self._ended_tickets) > MAX_OPEN_QUERIES:  # their closing notices were lost
            self._ended_tickets.clear()

    def _conclude(
        self, envelope: Envelope, opening: Opening, progress: Progress
    ) -> list[Publication]:
        """Turn the envelope's body into the client's answer, and return what subscribers get."""
        body = envelope.body
        if opening.ticket in self._ended_tickets:
            envelope.body = None  # it was on its way when the verdict came
            return []
        if not isinstance(body, Stop):
            values = body
        elif body.code in _REPLAYABLE:
            lost = _OpenQuery(opening, progress, [], time.monotonic())
            self._open_queries.setdefault(_key(opening), lost)
            return []
        elif body.code == "cancelled":
            values = {"verdict": "cancelled"}
        else:
            values = {"verdict": "failed", "error": body.message}
        asked = {key: values.pop(key) for key in ("patch", "region") if key in values}  # client's
        publication = self._record(opening, progress, values)
        if publication.final:
            self._ended_tickets.add(opening.ticket)
        if values["verdict"] != "failed":
            frame = {"t": "update", "attempt": opening.attempt, **publication.update, **asked}
            envelope.body = Answer(msgpack.packb(frame), publication.final)
        return [publication]

    def _record(self, opening: Opening, progress: Progress, values: Frame) -> Publication:
        earlier, now = self._open_queries.pop(_key(opening), None), time.time()
        is_same_attempt = earlier and earlier.opening.ticket == opening.ticket
        heard_first = earlier.heard_first if earlier and is_same_attempt else time.monotonic()
        update = {
            "query_id": opening.query_id,
            "source": opening.source,
            **({"tag": opening.options.tag} if opening.options.tag else {}),
            "time": round(now, 3),
            "sequence": progress.batches,
            "features_sent": progress.features,
            "bytes_sent": progress.bytes,
            "elapsed_ms": round(1000 * max(now - opening.started, 0.0), 2),
            "ranking": earlier.ranking if earlier else [],
            **values,
        }
        publication = Publication(
            opening.owner, update, None if opening.attempt else opening.ticket
        )
        if not publication.final:
            query = _OpenQuery(opening, progress, update["ranking"], heard_first)
            self._open_queries[_key(opening)] = query
        else:
            self._verdicts.labels(update["verdict"]).inc()
            self._tally.count(update)
            if log.isEnabledFor(logging.INFO):
                fields = {name: update.get(name) for name in _LOGGED}
                log.info("Query ended", extra={"fields": fields})
        return publication


_LOGGED = ("query_id", "source", "verdict", "object", "error", "bytes_sent", "elapsed_ms")


def _key(opening: Opening) -> tuple[str, str]:
    return opening.owner, opening.query_id
