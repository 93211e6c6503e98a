"""Comparing catalogs."""

from sqlalchemy import select

from bestfirst import Catalog
from bestfirst_common.catalog.database import Database
from bestfirst_common.catalog.schema import models


def contents(location):
    """For each id: its description, its stored photos and its model's bytes."""
    database = Database(location)
    with database.reading() as connection:
        stored = dict(connection.execute(select(models.c.object, models.c.data)).all())
    database.close()
    with Catalog(location) as catalog:
        listed = catalog.list()
        assert {one.id for one in listed} == stored.keys()
        return {
            one.id: (one, [catalog.photo(one.id, view.name) for view in one.views], stored[one.id])
            for one in listed
        }
