"""Review: what was searched for, what was missed, and which objects are at risk."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request

from bestfirst_common.catalog.database import Database
from bestfirst_common.review import misses, searches
from bestfirst_proto.scope import Scope
from bestfirst_services.gateway.objects import Jpeg
from bestfirst_services.gateway.state import CURATORS, gateway_of

router = APIRouter(tags=["Review"], dependencies=CURATORS)

MissId = Annotated[str, Path(pattern="^[0-9a-z]{1,64}$", description="The kept photo's id.")]


@dataclass(frozen=True)
class Searches:
    days: list[searches.Day]
    objects: list[searches.Found]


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


@router.delete("/v1/misses/{id}", status_code=204)
def discard_miss(request: Request, id: MissId) -> None:
    """Wipe a kept photo."""
    misses.discard(*_records_of(request), id)


def _records_of(request: Request) -> tuple[Database, Scope]:
    return gateway_of(request).catalog().database, request.state.caller.scope
