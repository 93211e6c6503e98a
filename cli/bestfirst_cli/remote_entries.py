"""Cutting an entry into requests that a gateway takes, and putting their outcomes together."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple, cast

from bestfirst_common.catalog.arrivals import Arrival
from bestfirst_common.catalog.descriptions import CatalogObject
from bestfirst_common.catalog.entries import Entry, Outcome
from bestfirst_common.catalog.manifest import ExportedFile
from bestfirst_proto.errors import PhotoError
from bestfirst_services.gateway.limits import MAX_UPLOAD_BYTES

PART_BYTES = MAX_UPLOAD_BYTES // 4  # the gateway's memory against rebuilding an object's model

_STATUSES = ("added", "updated", "failed", "unchanged", "no_photos")  # the first that occurs holds


class Part(NamedTuple):
    entry: dict[str, Any]
    files: list[bytes]


def parts_to_send(entry: Entry, known: CatalogObject | None, unsent: Outcome) -> Iterator[Part]:
    """Notes in `unsent` the photos that cannot be read, or that need no upload."""
    if known and _has_all(known, entry):
        unsent.skipped = [Arrival.of(source).name or "" for source in entry.photos]
        entry = replace(entry, photos=(), named_after=None)
    part = Part({**vars(entry), "photos": []}, [])
    for source in entry.photos:
        try:
            arrival = Arrival.of(source)
            data = cast(bytes, arrival.read()[0])
        except PhotoError as error:
            unsent.errors.append(error)
            continue
        if part.files and len(data) + sum(map(len, part.files)) > PART_BYTES:
            yield part
            part = Part({**part.entry, "photos": []}, [])
        exported = source.exported and ExportedFile.of(source.exported).model_dump()
        described = {"name": arrival.name, "origin": arrival.origin, "exported": exported}
        part.entry["photos"].append(described)
        part.files.append(data)
    yield part


def combined(unsent: Outcome, outcomes: list[Outcome]) -> Outcome:
    status = min((outcome.status for outcome in outcomes), key=_STATUSES.index)
    whole = Outcome(outcomes[0].id, "failed" if status == "no_photos" and unsent.errors else status)
    for outcome in (unsent, *outcomes):
        for name in ("added", "replaced", "skipped", "warnings", "errors"):
            getattr(whole, name).extend(getattr(outcome, name))
    return whole


def _has_all(known: CatalogObject, entry: Entry) -> bool:
    """Only then is nothing sent: which view a changed file replaces depends on the other files."""
    views = {
        (view.name, view.digest) for view in known.views if entry.detail in (None, view.detail)
    }
    try:
        arrivals = map(Arrival.of, entry.photos)
        return not entry.focal_35mm and all((one.name, one.read()[1]) in views for one in arrivals)
    except PhotoError:
        return False
