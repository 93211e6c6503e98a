from contextlib import closing
from datetime import date, timedelta

from bestfirst import Catalog
from bestfirst_common.catalog.schema import searches as table
from bestfirst_common.review import misses, searches
from bestfirst_proto.errors import CatalogError
from bestfirst_proto.scope import WHOLE, Scope
from bestfirst_services import tally
from bestfirst_services.tally import Tally
from tests.support.pictures import picture
from tests.support.postgres import location, postgres_server  # noqa: F401
from tests.support.processes import wait_for

MATCH = {"verdict": "match", "object": "vase", "source": None}


def counted(database, scope=WHOLE):
    today = date.today()
    with database.reading() as connection:
        days = searches.count_by_day(connection, scope, today - timedelta(1), today)
        found = searches.most_found(connection, scope, today, today)
    return [day.verdicts for day in days], [(one.id, one.count) for one in found]


def test_the_counts_of_several_runs_add_up_and_old_ones_go(location):  # noqa: F811
    with Catalog(location) as catalog:
        catalog.add("vase", picture(1), tags=["hall"])
        with catalog.database.locked() as connection:
            old = {"day": "2001-01-01", "tag": "", "verdict": "match", "object": "", "count": 1}
            connection.execute(table.insert(), old)
        for _ in range(2):
            with closing(Tally(catalog.database)) as one:
                one.count(MATCH)
                one.count(MATCH | {"tag": "hall"})
                one.count(MATCH | {"source": misses.SENT_SOURCE})
                for verdict in ("no_match", "ambiguous", "cancelled"):
                    one.count({"verdict": verdict, "source": None})
        today = {"match": 4, "no_match": 2, "ambiguous": 2}
        assert counted(catalog.database) == ([{}, today], [("vase", 4)])
        assert counted(catalog.database, Scope("hall")) == ([{}, {"match": 2}], [("vase", 2)])
        with catalog.database.reading() as connection:
            assert {row.day for row in connection.execute(table.select())} == {str(date.today())}


def test_counts_wait_while_the_catalog_cannot_be_written(tmp_path, monkeypatch, caplog):
    def refuse():
        raise CatalogError("It is read-only.")

    monkeypatch.setattr(tally, "WRITE_SECONDS", 0.01)
    with Catalog(tmp_path) as catalog, closing(Tally(catalog.database)) as one:
        catalog.database.check_writable = refuse
        one.count(MATCH)
        wait_for(lambda: "not counted for now" in caplog.text)
        del catalog.database.check_writable
        wait_for(lambda: counted(catalog.database)[0] == [{}, {"match": 1}])
