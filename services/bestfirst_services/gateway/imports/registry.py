"""The imports that a gateway has open. Keys with the same tag and fields share theirs."""

import asyncio
import threading
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from fastapi.concurrency import run_in_threadpool

from bestfirst.catalog import Catalog
from bestfirst_common.imaging.stored_photo import Detail, StoredPhoto, shrink_for_storing
from bestfirst_proto.errors import (
    BusyError,
    ConflictError,
    LimitError,
    NotFoundError,
    PhotoError,
    RequestError,
)
from bestfirst_proto.scope import Scope
from bestfirst_services.gateway import limits
from bestfirst_services.gateway.imports.runs import Run, RunOptions
from bestfirst_services.gateway.imports.staging import ListedFile, Staging, remove_idle
from bestfirst_services.gateway.pixels import DecodingBudget

STOP_SECONDS = 5.0  # a run that is training the vocabulary is not waited for


@dataclass
class Import:
    scope: Scope
    staging: Staging
    run: Run | None = None
    """The latest."""

    @property
    def is_running(self) -> bool:
        return self.run is not None and self.run.state == "running"

    def stop(self) -> None:
        if self.run:
            self.run.stopping.set()
            self.run.join(STOP_SECONDS)


class Imports:
    """Its methods block, so routes call them from threads."""

    def __init__(self, decoding: DecodingBudget) -> None:
        self._decoding = decoding
        self._open: dict[str, Import] = {}
        self._lock = threading.Lock()

    def of(self, scope: Scope) -> list[Import]:
        return [one for one in list(self._open.values()) if one.scope == scope]

    def get(self, scope: Scope, id: str) -> Import:
        if (found := self._open.get(id)) and found.scope == scope:
            return found
        raise NotFoundError(
            "That import was closed, or the server was restarted: choose its files again."
        )

    def open(self, catalog: Catalog, scope: Scope, files: list[ListedFile]) -> Import:
        catalog.database.check_writable()
        staging = Staging(_folder_of(catalog), scope, files)
        with self._lock:
            if one := self._open.get(staging.id):
                one.staging.prepare()
                return one
            if len(self.of(scope)) >= limits.MAX_IMPORTS:
                raise LimitError(f"{limits.MAX_IMPORTS} imports are open: close one first.")
            try:
                staging.prepare()
            except RequestError:
                staging.remove()
                raise
            return self._open.setdefault(staging.id, Import(scope, staging))

    def start(
        self, one: Import, catalog: Catalog, options: RunOptions, loop: asyncio.AbstractEventLoop
    ) -> None:
        """It takes the place of a dry run that is under way."""
        staging = one.staging
        if staging.missing:
            raise RequestError(f"{min(staging.missing)} is not uploaded yet.")
        if options.sheet is None:
            options.sheet = next(iter(staging.sheets), "")
        elif options.sheet and options.sheet not in staging.sheets:
            raise RequestError(f"The import has no spreadsheet {options.sheet[:200]!r}.")
        with self._lock:
            if one.run and one.is_running and not one.run.options.dry_run:
                raise ConflictError("This import is being loaded already.")
            others = [other for other in self._open.values() if other is not one]
            if sum(other.is_running for other in others) >= limits.MAX_RUNNING_IMPORTS:
                raise BusyError("The server is busy with other imports; try again shortly.")
            staging.prepare()
            if staging.missing:
                raise RequestError("The server has lost some of the files: choose them again.")
            if one.run:
                one.run.stopping.set()
            number = one.run.number + 1 if one.run else 1
            one.run = Run(number, staging, catalog, options, partial(self._shrink, loop))
            one.run.start()

    def close(self, one: Import) -> None:
        with self._lock:
            self._open.pop(one.staging.id, None)
            one.stop()
            one.staging.remove()

    def sweep(self, catalog: Catalog) -> None:
        with self._lock:
            for one in self._open.values():
                if one.is_running:
                    with suppress(OSError):
                        one.staging.folder.touch()
            remove_idle(_folder_of(catalog))
            self._open = {id: one for id, one in self._open.items() if one.staging.root.exists()}

    def stop(self) -> None:
        """The files stay, so that they need not be uploaded again."""
        for one in list(self._open.values()):
            one.stop()

    def _shrink(
        self, loop: asyncio.AbstractEventLoop, photo: bytes, detail: Detail, path: str
    ) -> StoredPhoto:
        async def in_its_turn() -> StoredPhoto:
            async with self._decoding.holding([photo]):
                return await run_in_threadpool(shrink_for_storing, photo, detail, path)

        while True:
            try:
                return asyncio.run_coroutine_threadsafe(in_its_turn(), loop).result()
            except BusyError:  # nobody is waiting for an answer, so it need not give up
                continue
            except LimitError as error:  # as any bad photo, it stops no other
                raise PhotoError(f"Cannot read {path}. {error}") from None


def _folder_of(catalog: Catalog) -> Path:
    # Hidden, so that `add` passes over it when the catalog lies among the photos.
    return catalog.database.cache_folder / ".imports"
