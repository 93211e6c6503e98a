"""Warnings about photos that were added but may not be recognised as meant."""

from collections.abc import Iterator

import numpy as np
from sqlalchemy import Connection, Text, bindparam, exists, or_, select, union_all

from bestfirst_common.catalog.records import ViewRecord, read_jpeg
from bestfirst_common.catalog.revision import Revision
from bestfirst_common.catalog.schema import FINGERPRINT_BANDS, tags, views
from bestfirst_common.imaging.fingerprint import is_copy

FEWEST_FEATURES = 120  # views with fewer are mostly missed; a higher bar would flag usable ones
CANDIDATES_A_BAND = 32  # bounds the work in a catalog of thousands of look-alike coins
MOST_DIFFERING_BITS = 8  # of a fingerprint's 64; more would decode more unrelated photos

_BANDS = [views.c[band] for band in FINGERPRINT_BANDS]
_TAG = bindparam("tag", type_=Text)
_IN_SCOPE = or_(_TAG.is_(None), exists().where(tags.c.object == views.c.object, tags.c.tag == _TAG))
_CANDIDATES = union_all(
    *(
        select(views.c.object, views.c.name, views.c.digest, *_BANDS)
        .where(band == bindparam(band.name), views.c.object != bindparam("id"), _IN_SCOPE)
        .limit(CANDIDATES_A_BAND)
        .subquery()
        .select()
        for band in _BANDS
    )
)


def find_warnings(connection: Connection, revision: Revision, tag: str | None) -> Iterator[str]:
    """A sentence for each changed view that has little texture, or copies another object's photo.

    Objects may share a photo in which each is outlined.
    """
    if revision.model is None:
        return
    counts = np.bincount(revision.model.views, minlength=len(revision.views))
    changed = revision.changed_digests()
    for one, count in zip(revision.views, counts, strict=True):
        if one.view.digest not in changed:
            continue
        subject = f"{one.view.name} of {revision.id}"
        if count < FEWEST_FEATURES:
            yield (
                f"{subject} has too little texture to be recognised ({count} features): "
                f"{'widen its outline, or ' if one.view.outline else ''}"
                "take it closer, sharper or in better light."
            )
        elif not one.view.outline and (original := _find_copy(connection, revision, one, tag)):
            yield subject + duplicating(*original)


def duplicating(id: str, view: str) -> str:
    """How the warning about a copy of this view ends."""
    return f" duplicates {view} of {id}, so searches cannot tell them apart: remove one."


def _find_copy(
    connection: Connection, revision: Revision, one: ViewRecord, tag: str | None
) -> tuple[str, str] | None:
    asked = {
        "id": revision.id,
        "tag": tag,
        **dict(zip(FINGERPRINT_BANDS, one.fingerprint, strict=True)),
    }
    for id, name, digest, *bands in sorted(map(tuple, set(connection.execute(_CANDIDATES, asked)))):
        differing = sum((a ^ b).bit_count() for a, b in zip(bands, one.fingerprint, strict=True))
        if differing > MOST_DIFFERING_BITS:
            continue
        other = read_jpeg(connection, id, digest)
        if other and is_copy(revision.jpegs[one.view.digest], other):
            return id, name
    return None
