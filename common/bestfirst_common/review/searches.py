"""How many searches ended each day, by tag, verdict and object. Nothing says who searched."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select
from sqlalchemy.dialects import postgresql, sqlite

from bestfirst_common.catalog.schema import searches
from bestfirst_common.review.naming import Named, names_of
from bestfirst_proto.scope import Scope

KEPT_DAYS = 400  # so that a season can be compared with the one a year before
MOST_FOUND = 100


class CountKey(NamedTuple):
    """The searches that are counted together. An empty tag or object is none."""

    day: str
    tag: str
    verdict: str
    object: str


@dataclass(frozen=True)
class Day:
    day: date
    verdicts: dict[str, int]


@dataclass(frozen=True)
class Found(Named):
    count: int


def add_counts(connection: Connection, counts: Counter[CountKey]) -> None:
    insert = (sqlite if connection.dialect.name == "sqlite" else postgresql).insert(searches)
    more = {"count": searches.c["count"] + insert.excluded["count"]}
    rows = [{**key._asdict(), "count": count} for key, count in counts.items()]
    connection.execute(
        insert.on_conflict_do_update(index_elements=CountKey._fields, set_=more), rows
    )
    oldest = date.today() - timedelta(KEPT_DAYS)
    connection.execute(searches.delete().where(searches.c.day < oldest.isoformat()))


def count_by_day(connection: Connection, scope: Scope, first: date, last: date) -> list[Day]:
    """Every day from the first to the last, also those without a search."""
    dates = (first + timedelta(number) for number in range((last - first).days + 1))
    days = {one.isoformat(): Day(one, {}) for one in dates}
    groups = searches.c.day, searches.c.verdict
    counts = select(*groups, func.sum(searches.c["count"])).where(*_within(scope, first, last))
    for day, verdict, count in connection.execute(counts.group_by(*groups)):
        days[day].verdicts[verdict] = int(count)
    return list(days.values())


def most_found(connection: Connection, scope: Scope, first: date, last: date) -> list[Found]:
    total = func.sum(searches.c["count"])
    counts = (
        select(searches.c.object, total)
        .where(searches.c.object != "", *_within(scope, first, last))
        .group_by(searches.c.object)
        .order_by(total.desc(), searches.c.object)
        .limit(MOST_FOUND)
    )
    rows = connection.execute(counts).all()
    names = names_of(connection, scope, [id for id, _ in rows])
    return [Found(id, names[id].title, int(count)) for id, count in rows if id in names]


def _within(scope: Scope, first: date, last: date) -> list[ColumnElement[bool]]:
    period = [searches.c.day >= first.isoformat(), searches.c.day <= last.isoformat()]
    return period if scope.tag is None else [*period, searches.c.tag == scope.tag]
