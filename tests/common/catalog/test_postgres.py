from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

import psycopg
import pytest

from bestfirst import Catalog, CatalogError
from bestfirst_common.catalog import database
from bestfirst_common.catalog.database import Database
from tests.support.gateways import browser_of, search
from tests.support.pictures import picture, write_pictures
from tests.support.postgres import (  # noqa: F401
    another_database,
    frozen,
    pgbouncer,
    postgres_server,
)
from tests.support.processes import Server, wait_for

pytestmark = pytest.mark.cluster


@pytest.fixture
def url(postgres_server, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return another_database(postgres_server)


def test_it_works_behind_pgbouncer_in_transaction_mode(url):
    def work(seed):
        with Catalog(pooled) as catalog:
            catalog.add(str(seed), picture(seed))
            return {catalog.search(picture(seed)).object for _ in range(8)}

    with pgbouncer(url) as pooled, ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [{"0"}, {"1"}, {"2"}, {"3"}]


def test_a_sql_ascii_database_holds_any_text(url):
    with Catalog(another_database(url, "ENCODING 'SQL_ASCII' TEMPLATE template0")) as catalog:
        catalog.add("花瓶", picture(1), metadata={"titre": "Boîte"}, tags=["été"])
        found = catalog.search(picture(1), tag="été")
        assert (found.object, found.metadata) == ("花瓶", {"titre": "Boîte"})


def test_no_catalog_is_made_in_a_database_that_cannot_hold_every_id(url):
    with pytest.raises(CatalogError, match=r"LATIN1.*--encoding UTF8"):
        Catalog(another_database(url, "ENCODING 'LATIN1' TEMPLATE template0"))


def test_an_open_catalog_follows_a_new_one_in_its_database(url):
    with Catalog(url) as catalog:
        catalog.add("vase", picture(1))
        assert catalog.search(picture(1)).object == "vase"
        with psycopg.connect(url) as connection:
            connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        with Catalog(url) as new:
            new.add("bowl", picture(2))
        assert [catalog.search(picture(seed)).object for seed in (1, 2)] == [None, "bowl"]


@pytest.mark.parametrize("moment", ["before", "during"])
def test_a_silent_server_fails_a_transaction_until_it_is_back(url, monkeypatch, moment):
    def change():
        with suppress(CatalogError):
            return [opened.change()]

    with closing(Database(url, create=True)) as opened:
        monkeypatch.setattr(database, "URGENT_SECONDS", 0.5)
        with ExitStack() as silence:
            if moment == "before":
                silence.enter_context(frozen(url))
            with (
                pytest.raises(CatalogError, match="not answer"),
                opened.reading(urgent=True) as reader,
            ):
                silence.enter_context(frozen(url))
                reader.exec_driver_sql("SELECT 1")
            with pytest.raises(CatalogError, match="not answer"):
                opened.change()
        assert wait_for(change) == [0]


def test_a_server_says_that_postgres_is_silent_and_answers_what_it_knows(url, tmp_path, redis_url):
    write_pictures(tmp_path, {"vase.jpg": 1, "bowl.jpg": 2})
    with Catalog(url) as catalog:
        for id in ("vase", "bowl"):
            catalog.add(id, tmp_path / f"{id}.jpg")
    served = Server(url, "--redis", redis_url, BESTFIRST_QUERY_SECONDS=8)
    with served as server, browser_of(server.url) as http:

        def found(id):
            return search(http, tmp_path / f"{id}.jpg").json().get("object") == id

        def problems():
            return " ".join(http.get("/v1/status").json()["problems"])

        wait_for(lambda: found("vase"))
        with frozen(url):
            assert found("vase")
            wait_for(lambda: "catalog cannot be read" in problems())
            assert not found("bowl")
            assert found("vase")
        wait_for(lambda: found("bowl") and not problems())
