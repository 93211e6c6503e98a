"""The quantizer service: holds the index, and keeps it following the catalog."""

import logging
import threading
import time

from bestfirst_common.catalog.database import Database
from bestfirst_common.indexing.live_index import LiveIndex
from bestfirst_common.pipeline import Quantizer, method_named
from bestfirst_proto.errors import CatalogError, RequestError
from bestfirst_proto.options import Options
from bestfirst_services.stage_service import StageService
from bestfirst_services.transport.envelopes import Report

log = logging.getLogger(__name__)

FOLLOW_SECONDS = 0.2
"""How often to ask the catalog for changes. It bounds how late an added object is found."""


class QuantizerService(StageService):
    name, next_service = "quantizer", "geometry"

    def prepare(self) -> None:
        database = Database(self.settings.catalog.get_secret_value(), create=True)
        self._index = LiveIndex(database)
        super().prepare()
        self._index.refresh()
        self._problem: str | None = None
        threading.Thread(target=self._follow, daemon=True).start()

    def open_stage(self, options: Options) -> Quantizer:
        if not method_named(options.method).streams:
            raise RequestError(
                f"Method {options.method!r} runs in one process only; search with --catalog."
            )
        return Quantizer(self._index.snapshot, options)

    def report(self) -> Report:
        return Report(self._problem)

    def count_objects(self, tag: str | None) -> int:
        count = self._index.object_count
        return self._index.snapshot.counts(tag)[0] if count and tag else count

    def _follow(self) -> None:
        while True:
            time.sleep(FOLLOW_SECONDS)
            try:
                self._index.refresh()
                self._problem = None
            except Exception as error:
                is_expected = isinstance(error, CatalogError)
                if self._problem is None:
                    log.warning("Cannot follow the catalog: %s", error, exc_info=not is_expected)
                self._problem = "The catalog cannot be read, so searches use its last known state."
