"""Changing a catalog from within a scope.

A change is planned on the object as its caller sees it. What the caller does not see is then put
back, so it can be neither read nor lost.
"""

from dataclasses import replace

from bestfirst_common.catalog.checks import check_metadata, check_tags
from bestfirst_common.catalog.import_history import ImportHistory
from bestfirst_common.catalog.records import Record
from bestfirst_common.catalog.revision import Revision
from bestfirst_proto.errors import RequestError
from bestfirst_proto.scope import WHOLE, Scope


def narrow(before: Record | None, scope: Scope) -> Record | None:
    """The record to plan on."""
    if before and not scope.covers(before.tags):
        raise RequestError(f"The id {before.id!r} is not free for this key; choose another.")
    return before and before.shown(scope)


def widen(revision: Revision, before: Record | None, scope: Scope) -> None:
    """Make a revision of the narrowed record into one of the whole record."""
    if scope == WHOLE:
        return
    revision.before = before
    if scope.tag is not None:
        # Any other tag may be another key's, and would plant the object among that key's own.
        if others := sorted(set(revision.tags) - {scope.tag}):
            raise RequestError(f"This key may give only the tag {scope.tag!r}, not {others[0]!r}.")
        revision.tags = check_tags(before.tags if before else [scope.tag])
    if private := [name for name in revision.metadata if not scope.shows(name)]:
        raise RequestError(f"This key may not set the field {private[0][:60]!r}.")
    had = before.metadata if before else {}
    kept = {name: had[name] for name in had if name in revision.metadata or not scope.shows(name)}
    revision.metadata = check_metadata(kept | revision.metadata, revision.id)
    imports = before.imports if before else ImportHistory()
    revision.imports = revision.imports.with_hidden(imports, scope)


def withdrawn(record: Record, scope: Scope) -> Revision | None:
    """What a removal leaves: an object that has other tags stays for them, without the scope's."""
    others = tuple(tag for tag in record.tags if tag != scope.tag)
    if scope.tag is None or not others:
        return None
    return replace(Revision.of(record), tags=others)
