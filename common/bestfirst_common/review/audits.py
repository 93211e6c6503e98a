"""The last audit of a catalog or of a tag, and how far the next has got. Every gateway sees it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, select

from bestfirst_common.catalog.database import Database
from bestfirst_common.catalog.schema import audits
from bestfirst_common.review.auditing import Finding, FindingKind
from bestfirst_common.review.naming import Named, names_of
from bestfirst_proto.scope import Scope

SILENT_SECONDS = 90  # an audit that tells of no progress for this long has lost its process
STOPPED = "The check was cut short; run it again."


@dataclass(frozen=True)
class NamedFinding:
    kind: FindingKind
    objects: list[Named]


@dataclass(frozen=True)
class AuditProgress:
    done: int
    total: int


@dataclass(frozen=True)
class Audit:
    time: float | None
    """When the last one ended."""
    findings: list[NamedFinding]
    running: AuditProgress | None
    error: str | None
    """Why the last one that was started did not end."""


def read_audit(connection: Connection, scope: Scope) -> Audit:
    row = connection.execute(select(audits).where(audits.c.tag == (scope.tag or ""))).first()
    if row is None:
        return Audit(None, [], None, None)
    if row.heard is not None and row.heard > time.time() - SILENT_SECONDS:
        return Audit(row.time, [], AuditProgress(row.done, row.total), None)
    error = row.error if row.heard is None else STOPPED
    return Audit(row.time, named(connection, scope, row.findings), None, error)


def named(connection: Connection, scope: Scope, findings: Sequence[Finding]) -> list[NamedFinding]:
    """Without the objects that have gone, and the groups that this leaves with one."""
    names = names_of(connection, scope, (id for _, ids in findings for id in ids))
    left = [NamedFinding(kind, [names[id] for id in ids if id in names]) for kind, ids in findings]
    return [one for one in left if len(one.objects) >= (1 if one.kind == "hard" else 2)]


def begin(database: Database, scope: Scope, total: int) -> bool:
    """False if one is running already."""
    database.check_writable()
    with database.locked() as connection:
        if read_audit(connection, scope).running:
            return False
        tag, begun = (
            scope.tag or "",
            {"heard": time.time(), "done": 0, "total": total, "error": None},
        )
        if not connection.execute(audits.update().where(audits.c.tag == tag), begun).rowcount:
            connection.execute(audits.insert(), {"tag": tag, "findings": [], **begun})
    return True


def advance(database: Database, scope: Scope, done: int) -> None:
    _update_running(database, scope, heard=time.time(), done=done)


def finish(database: Database, scope: Scope, findings: Sequence[Finding]) -> None:
    _update_running(database, scope, heard=None, time=time.time(), findings=findings)


def fail(database: Database, scope: Scope, error: str) -> None:
    _update_running(database, scope, heard=None, error=error)


def _update_running(database: Database, scope: Scope, **values: object) -> None:
    running = audits.c.tag == (scope.tag or ""), audits.c.heard.is_not(None)
    with database.locked() as connection:
        connection.execute(audits.update().where(*running), values)
