"""Review: what was searched for, what was missed, and which objects are at risk."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request
from pydantic import TypeAdapter

from bestfirst.catalog import Catalog
from bestfirst_common.catalog.database import Database
from bestfirst_common.catalog.edits import Edit
from bestfirst_common.catalog.entries import Outcome, Source
from bestfirst_common.review import audits, misses, searches
from bestfirst_proto.scope import Scope
from bestfirst_services.gateway.changes import Added, Body
from bestfirst_services.gateway.editing import change
from bestfirst_services.gateway.objects import Jpeg
from bestfirst_services.gateway.state import CURATORS, catalog_of, gateway_of, scope_of
from bestfirst_services.gateway.uploads import documented, received_json

router = APIRouter(tags=["Review"], dependencies=CURATORS)

MissId = Annotated[str, Path(pattern="^[0-9a-z]{1,64}$", description="The kept photo's id.")]


@dataclass(frozen=True)
class Searches:
    days: list[searches.Day]
    objects: list[searches.Found]


class Choice(Body):
    object: str
    """The id of the object that the photo shows."""


_CHOICE = TypeAdapter(Choice)


@router.get("/v1/review/searches")
def count_searches(
    request: Request,
    days: Annotated[int, Query(ge=1, le=searches.KEPT_DAYS, description="Up to today.")] = 30,
    day: Annotated[date | None, Query(description="Count objects on this day only.")] = None,
) -> Searches:
    """Each day's searches by verdict, and the objects that were found most."""
    database, scope = _records_of(request)
    last = date.today()
    first = last - timedelta(days - 1)
    with database.reading() as connection:
        return Searches(
            searches.count_by_day(connection, scope, first, last),
            searches.most_found(connection, scope, day or first, day or last),
        )


@router.post("/v1/review/audit", status_code=204)
def start_audit(request: Request) -> None:
    """Start to search the catalog with its own photos."""
    gateway_of(request).audits.start(catalog_of(request), scope_of(request))


@router.get("/v1/review/audit")
def get_audit(request: Request) -> audits.Audit:
    """The objects that the last audit found to be hard, duplicates or easily confused."""
    database, scope = _records_of(request)
    with database.reading() as connection:
        return audits.read_audit(connection, scope)


@router.get("/v1/misses")
def list_misses(
    request: Request,
    before: Annotated[float | None, Query(description="The `next` of the page before.")] = None,
    limit: Annotated[int, Query(ge=1, le=100, description="Photos on a page.")] = 20,
) -> misses.MissPage:
    """The kept photos of failed searches, newest first, each with its nearest objects."""
    database, scope = _records_of(request)
    with database.reading() as connection:
        return misses.read_page(connection, scope, before, limit)


@router.get("/v1/misses/{id}", response_class=Jpeg)
def get_miss(request: Request, id: MissId) -> Jpeg:
    """A kept photo."""
    database, scope = _records_of(request)
    with database.reading() as connection:
        return Jpeg(misses.read_jpeg(connection, scope, id))


@router.post("/v1/misses/{id}", openapi_extra=documented("application/json", _CHOICE))
async def add_miss(request: Request, id: MissId) -> Added:
    """Make a kept photo a view of an object."""
    chosen = (await received_json(request, _CHOICE)).object

    def add(catalog: Catalog) -> Outcome:
        with catalog.database.reading() as connection:
            jpeg = misses.read_jpeg(connection, scope_of(request), id)
        outcome = catalog.editor.edit(Edit(chosen, [Source(jpeg, f"missed-{id[:6]}.jpg")]))
        misses.discard(catalog.database, scope_of(request), id)
        return outcome

    return Added.of(await change(request, add))


@router.delete("/v1/misses/{id}", status_code=204)
def discard_miss(request: Request, id: MissId) -> None:
    """Wipe a kept photo."""
    misses.discard(*_records_of(request), id)


def _records_of(request: Request) -> tuple[Database, Scope]:
    return gateway_of(request).catalog().database, scope_of(request)
