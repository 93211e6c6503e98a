"""Catalogs of objects that have models but no photos."""

import numpy as np
from sqlalchemy import select

from bestfirst_common.catalog import schema
from bestfirst_common.catalog.records import find_record
from bestfirst_common.catalog.revision import Revision, commit, delete
from bestfirst_common.index.tree import Tree
from bestfirst_common.index.tree_index import TreeIndex
from bestfirst_common.indexing.changeset import Changeset
from bestfirst_common.indexing.live_index import LiveIndex
from bestfirst_proto.codec import AXES
from tests.common.index.planted import query_of, random_model

QUERY = query_of(np.concatenate([random_model(seed).vectors[:4] for seed in range(0, 60, 3)]), 5)


def add(database, seeds, tags=(), tracks=200):
    for seed in seeds:
        commit(database, Revision(str(seed), None, tags=tags, model=random_model(seed, tracks)))


def remove(database, seeds):
    with database.writing() as connection:
        for seed in seeds:
            delete(connection, find_record(connection, str(seed)))


def vocabulary_row(database):
    with database.reading() as connection:
        return connection.execute(select(schema.vocabulary)).one()


def opened(database):
    live = LiveIndex(database)
    live.refresh()
    return live


def answers(index):
    found = [index.nearest(QUERY, 16, tag) for tag in (None, "red")]
    return [(one.pairs.tobytes(), one.object_count, one.track_count) for one in found]


def right_answers(database):
    """From an index built in one go, with no cache."""
    data = vocabulary_row(database).tree
    tree = Tree.from_bytes(data) if data else Tree.one_word(AXES)
    return answers(TreeIndex.of(list(Changeset.since(database, 0).added_objects()), tree))
