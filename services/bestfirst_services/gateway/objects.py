"""Reading the catalog. An id may hold slashes, so it is always the end of the path."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import IO, Annotated

from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import AfterValidator

from bestfirst_common.catalog.entries import CatalogObject, Outline
from bestfirst_common.catalog.export import export_zip
from bestfirst_common.imaging.stored_photo import thumbnail_of
from bestfirst_proto.errors import CatalogError, NotFoundError
from bestfirst_services.gateway.limits import MAX_PAGE, MB
from bestfirst_services.gateway.quotas import ADMIN
from bestfirst_services.gateway.state import CURATORS, Anyone, catalog_of, gateway_of, scope_of

router = APIRouter(tags=["The catalog"])

Id = Annotated[
    str, Path(description="The object's id, percent-encoded."), AfterValidator(str.strip)
]
ViewName = Annotated[str, Query(description="The view's name. Without it, the first view.")]


@dataclass(frozen=True)
class Page:
    objects: Sequence[CatalogObject]
    next: str | None
    total: int


@dataclass(frozen=True)
class Change:
    change: str


class Jpeg(Response):
    media_type = "image/jpeg"


class Zip(StreamingResponse):
    media_type = "application/zip"


@router.get("/v1/objects", dependencies=CURATORS)
def list_objects(
    request: Request,
    after: Annotated[str, Query(description="The `next` of the page before.")] = "",
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE, description="Objects on a page.")] = 100,
    tag: Annotated[str, Query(description="Only the objects with this tag.")] = "",
    q: Annotated[str, Query(description="Words to find in the id or the metadata.")] = "",
) -> Page:
    """A page of objects, in order of id."""
    catalog = catalog_of(request)
    found = catalog.list(after=after, limit=limit + 1, tag=tag or None, find=q)
    last = found[limit - 1].id if len(found) > limit else None
    return Page(found[:limit], last, catalog.count(tag=tag or None, find=q))


@router.get("/v1/objects/{id:path}", dependencies=CURATORS)
def get_object(request: Request, id: Id) -> CatalogObject:
    """One object, with its metadata, tags and views."""
    return catalog_of(request).get(id)


@router.get("/v1/tags", dependencies=CURATORS)
def list_tags(request: Request) -> dict[str, int]:
    """Every tag in use, with how many objects have it."""
    return catalog_of(request).tags()


@router.get("/v1/change", dependencies=CURATORS)
def get_change(request: Request) -> Change:
    """A text that is different after every change to the catalog."""
    return Change(str(catalog_of(request).database.change()))


@router.get("/v1/export", response_class=Zip, dependencies=CURATORS)
async def download_export(request: Request) -> Zip:
    """What `bestfirst export` writes, as a ZIP file."""
    with gateway_of(request).edits.holding(ADMIN):
        file = await run_in_threadpool(_exported, request)
    headers = {
        "Content-Length": str(file.tell()),
        "Content-Disposition": 'attachment; filename="bestfirst.zip"',
    }
    return Zip(_chunks_of(file), headers=headers)


def _exported(request: Request) -> IO[bytes]:
    """In a file first, or a slow download would keep removed photos from being wiped."""
    database = catalog_of(request).database
    try:
        # Beside the catalog if it can be, as the usual place for such files may be memory.
        is_usable = os.access(folder := database.cache_folder.parent, os.W_OK)
        file = TemporaryFile(dir=folder if is_usable else None)  # noqa: SIM115
        export_zip(database, file, scope_of(request))
    except OSError as error:
        raise CatalogError(f"The server cannot write the export: {error.strerror}.") from None
    return file


def _chunks_of(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(MB):
            yield chunk


async def preview_of(request: Request, photo: bytes, name: str | None) -> Jpeg:
    async with gateway_of(request).decoding.holding([photo]):
        return Jpeg(await run_in_threadpool(thumbnail_of, photo, name=name))


@router.get("/v1/thumbnails/{id:path}", response_class=Jpeg)
def get_thumbnail(request: Request, caller: Anyone, id: Id, view: ViewName = "") -> Jpeg:
    """A small picture of an object, for anyone who may search."""
    try:
        return Jpeg(catalog_of(request).thumbnail(id, view or 0))
    except (NotFoundError, CatalogError) as error:
        if caller.role == "admin":
            raise
        # The catalog's own words name an object's files, or the database.
        if isinstance(error, NotFoundError):
            raise NotFoundError("There is no such object or view.") from None
        raise CatalogError("The catalog cannot be read just now; try again.") from None


@router.get("/v1/views/{id:path}", response_class=Jpeg, dependencies=CURATORS)
def get_view(request: Request, id: Id, view: ViewName = "") -> Jpeg:
    """A view's photo, as the catalog keeps it."""
    return Jpeg(catalog_of(request).photo(id, view or 0))


@router.get("/v1/outlines/{id:path}", dependencies=CURATORS)
def get_outline(request: Request, id: Id, view: ViewName = "") -> Outline:
    """Where the object is in a view, in pixels of the upright photo."""
    return catalog_of(request).outline(id, view or 0)
