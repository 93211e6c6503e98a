"""From an entry to a revision: all the slow work of `add`, with no lock held."""

import math
from collections.abc import Sequence
from typing import get_args

from bestfirst_common.catalog.checks import check_metadata, check_name, check_tags
from bestfirst_common.catalog.database import Database
from bestfirst_common.catalog.entries import Entry, Outcome
from bestfirst_common.catalog.merging import Merger, detail_of
from bestfirst_common.catalog.records import Record, read_jpeg
from bestfirst_common.catalog.revision import OvertakenError, Revision
from bestfirst_common.catalog.workers import Run
from bestfirst_common.vision.modelling import build_model
from bestfirst_common.vision.object_model import ObjectModel
from bestfirst_common.vision.stored_photo import StoredPhoto
from bestfirst_common.vision.view_features import Detail
from bestfirst_proto.errors import RequestError


def plan(before: Record | None, entry: Entry, outcome: Outcome, run: Run) -> Revision | None:
    """The object as the entry would leave it, but for its model. None if it would have no view."""
    _check_options(entry)
    outcome.id = id = check_name(entry.id)
    revision = Revision.of(before) if before else Revision(id, None)
    if entry.metadata is not None:
        revision.metadata = check_metadata(entry.metadata, id)
    if entry.fields:
        cleared = {key for key, value in entry.fields.items() if value is None}
        merged = {**revision.metadata, **entry.fields}.items()
        revision.metadata = check_metadata({k: v for k, v in merged if k not in cleared}, id)
    tags = revision.tags if entry.tags is None else check_tags(entry.tags)
    revision.tags = check_tags(tags + check_tags(entry.more_tags))
    Merger(entry, revision, outcome, run).merge()
    return revision if revision.views else None


def remodel(database: Database, revision: Revision, run: Run) -> None:
    """Give the revision a new model, if its views have changed."""
    if not revision.needs_model():
        return
    stored = []
    for one in revision.views:
        if (jpeg := revision.jpegs.get(one.view.digest)) is None:
            with database.reading() as connection:
                jpeg = read_jpeg(connection, revision.id, one.view.digest)
        if jpeg is None:
            raise OvertakenError
        stored.append(StoredPhoto(jpeg, one.view.size, one.view.focal))
    revision.model = run(model_of, stored, detail_of(revision.views))


def model_of(photos: Sequence[StoredPhoto], detail: Detail) -> ObjectModel:
    """The pure function that a thread or a Dask worker runs for each object."""
    return build_model([photo.decode() for photo in photos], detail)


def _check_options(entry: Entry) -> None:
    if entry.detail not in (None, *get_args(Detail)):
        raise RequestError(f"There is no detail level {entry.detail!r}: choose normal or high.")
    if entry.focal_35mm is not None and not 0 < entry.focal_35mm < math.inf:
        raise RequestError(f"The focal length {entry.focal_35mm} must be millimetres above zero.")
