"""One person's changes to an object, which leave in place what others have changed meanwhile."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from bestfirst_common.catalog.checks import check_tags
from bestfirst_common.catalog.entries import Entry, Source
from bestfirst_common.catalog.records import Record
from bestfirst_proto.errors import ConflictError

QUOTED_CHARACTERS = 200


@dataclass(frozen=True)
class Edit:
    id: str
    photos: Sequence[Source] = ()
    fields: Mapping[str, Any] = field(default_factory=dict)
    """None deletes a key."""
    expected: Mapping[str, Any] = field(default_factory=dict)
    """The values that its author saw for those keys, with None for one that was absent."""
    add_tags: Sequence[str] = ()
    remove_tags: Sequence[str] = ()
    remove_views: Collection[str] = ()
    """By digest, since a name can pass to another photo."""

    def entry_for(self, record: Record) -> Entry:
        """All but `remove_views`. It is refused if it would overwrite a value unseen."""
        changes = [
            _described_change(name, now)
            for name, seen in self.expected.items()
            if _rounded(now := record.metadata.get(name))
            not in (_rounded(seen), _rounded(self.fields.get(name, seen)))
        ]
        if changes:
            raise ConflictError(f"Meanwhile, someone else has {' and '.join(changes)}.")
        tags = retagged(record.tags, self.add_tags, self.remove_tags)
        return Entry(record.id, self.photos, fields=self.fields, tags=tags)


def retagged(tags: Iterable[str], add: Iterable[str], remove: Iterable[str]) -> tuple[str, ...]:
    return check_tags({*tags, *check_tags(add)} - {*check_tags(remove)})


def _rounded(value: Any) -> Any:
    """As a browser reads it, which has only floats."""
    return json.loads(json.dumps(value), parse_int=float)


def _described_change(name: str, value: Any) -> str:
    if value is None:
        return f"removed “{name}”"
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return f"changed “{name}” to “{text[:QUOTED_CHARACTERS]}”"
