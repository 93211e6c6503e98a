"""`/v1/imports`."""

import asyncio
from dataclasses import dataclass, field
from typing import Annotated, Literal

from fastapi import APIRouter, Path, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import Field, TypeAdapter

from bestfirst_services.gateway import limits
from bestfirst_services.gateway.changes import Body
from bestfirst_services.gateway.imports.registry import Import
from bestfirst_services.gateway.imports.rows import Leftover, Row
from bestfirst_services.gateway.imports.runs import RunOptions
from bestfirst_services.gateway.imports.staging import InnerPath, ListedFile
from bestfirst_services.gateway.objects import Jpeg, preview_of
from bestfirst_services.gateway.state import CURATORS, catalog_of, gateway_of, scope_of
from bestfirst_services.gateway.uploads import documented, received_bytes, received_json

router = APIRouter(tags=["Importing"], dependencies=CURATORS)

ImportId = Annotated[str, Path(description="The import's id.")]
FilePath = Annotated[InnerPath, Query(description="The file's path, as it was listed.")]


class Listing(Body):
    files: Annotated[list[ListedFile], Field(min_length=1, max_length=limits.MAX_IMPORT_FILES)]
    """The `path` of each file within what was chosen, its `size`, and when it was `modified`."""


@dataclass
class ImportProgress:
    id: str
    name: str
    state: Literal["receiving", "ready", "running", "finished", "stopped"]
    files: int
    missing: int
    sheets: list[str]
    run: int = 0
    """The number of the latest run, which the rest describes."""
    options: RunOptions = field(default_factory=RunOptions)
    done: int = 0
    total: int = 0
    objects: dict[str, int] = field(default_factory=dict)
    cleared: int = 0
    moved: int = 0
    passed_over: int = 0
    error: str | None = None
    rows: list[Row] = field(default_factory=list)
    leftovers: list[Leftover] = field(default_factory=list)
    wanted: list[str] = field(default_factory=list)


_LISTING, _OPTIONS = TypeAdapter(Listing), TypeAdapter(RunOptions)
_OF_A_RUN = ("state", "options", "done", "total", "cleared", "moved", "passed_over", "error")


@router.post("/v1/imports", openapi_extra=documented("application/json", _LISTING))
async def open_import(request: Request) -> ImportProgress:
    """List the files of an import. `wanted` names those that the server does not have yet."""
    files = (await received_json(request, _LISTING, limits.MAX_LISTING_BYTES)).files
    imports, scope = gateway_of(request).imports, scope_of(request)
    one = await run_in_threadpool(lambda: imports.open(catalog_of(request), scope, files))
    progress = _progress(one)
    progress.wanted = sorted(one.staging.missing)
    return progress


@router.get("/v1/imports")
async def list_imports(request: Request) -> list[ImportProgress]:
    """The open imports."""
    return [_progress(one) for one in gateway_of(request).imports.of(scope_of(request))]


@router.put("/v1/imports/{id}/files", status_code=204)
async def upload_files(
    request: Request,
    id: ImportId,
    path: Annotated[list[InnerPath], Query(description="Repeat it for each file in the body.")],
) -> None:
    """The body is some of the wanted files, one after another, or else another spreadsheet."""
    staging = _found(request, id).staging
    async with received_bytes(request, limits.MAX_UPLOAD_BYTES) as data:
        await run_in_threadpool(staging.receive, path, data)


@router.post("/v1/imports/{id}/runs", openapi_extra=documented("application/json", _OPTIONS))
async def start_run(request: Request, id: ImportId) -> ImportProgress:
    """Start to check the files or, without `dry_run`, to load them."""
    one, imports = _found(request, id), gateway_of(request).imports
    options, loop = await received_json(request, _OPTIONS), asyncio.get_running_loop()
    await run_in_threadpool(lambda: imports.start(one, catalog_of(request), options, loop))
    return _progress(one)


@router.get("/v1/imports/{id}")
async def follow_import(
    request: Request,
    id: ImportId,
    run: Annotated[int, Query(description="The run whose rows you have.")] = 0,
    after: Annotated[int, Query(ge=0, description="How many of them you have.")] = 0,
) -> ImportProgress:
    """How far the latest run is, its next `rows` and, after the last, its `leftovers`."""
    one = _found(request, id)
    progress, latest = _progress(one), one.run
    if latest and latest.number == progress.run:
        start = after if run == latest.number else 0
        progress.rows = latest.rows[start : start + limits.MAX_PAGE]
        progress.leftovers = [] if progress.rows else latest.leftovers
    return progress


@router.get("/v1/imports/{id}/thumbnail", response_class=Jpeg)
async def get_uploaded_thumbnail(request: Request, id: ImportId, path: FilePath) -> Jpeg:
    """A small picture of an uploaded photo."""
    data = await run_in_threadpool(_found(request, id).staging.read, path)
    return await preview_of(request, data, path)


@router.post("/v1/imports/{id}/stop", status_code=204)
def stop_run(request: Request, id: ImportId) -> None:
    """Stop after the object that is being loaded. Another run carries on from there."""
    _found(request, id).stop()


@router.delete("/v1/imports/{id}", status_code=204)
def close_import(request: Request, id: ImportId) -> None:
    """Stop, and delete the uploaded files. What was loaded stays."""
    gateway_of(request).imports.close(_found(request, id))


def _found(request: Request, id: str) -> Import:
    return gateway_of(request).imports.get(scope_of(request), id)


def _progress(one: Import) -> ImportProgress:
    staging, missing = one.staging, len(one.staging.missing)
    state: Literal["receiving", "ready"] = "receiving" if missing else "ready"
    counts = len(staging.sizes), missing
    progress = ImportProgress(staging.id, staging.name, state, *counts, list(staging.sheets))
    if (run := one.run) and not missing:
        vars(progress).update({name: getattr(run, name) for name in _OF_A_RUN})
        progress.run, progress.objects = run.number, dict(run.objects)
    return progress
