"""What imports last said about an object, by which the next one tells their changes from edits."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from bestfirst_proto.scope import Scope

Hashes = dict[str, str]
"""By field. A value that someone deletes must not live on here."""


@dataclass(frozen=True)
class ImportHistory:
    metadata: Hashes = field(default_factory=dict)
    """Of the last `metadata.json`."""
    exported: Hashes = field(default_factory=dict)
    """Of the last export that was added."""
    fields: Hashes = field(default_factory=dict)
    """Of the last value that a spreadsheet or an option gave each field."""
    tags: list[str] = field(default_factory=list)
    """Those in the last spreadsheet that had tags."""
    more_tags: list[str] = field(default_factory=list)
    """All that imports gave in other ways."""
    outlined: list[str] = field(default_factory=list)
    """The digests of the views that an export gave an outline."""
    removed: list[str] = field(default_factory=list)
    """The digests of the views that someone removed."""

    def stored(self) -> dict[str, Any] | None:
        return {name: part for name, part in vars(self).items() if part} or None

    def after_removing(self, digests: Iterable[str]) -> Self:
        return replace(self, removed=sorted({*self.removed, *digests}))

    def shown(self, scope: Scope) -> Self:
        """Or a limited key could test its guesses of what it may not see."""
        return self.with_hidden(ImportHistory(), scope)

    def with_hidden(self, other: ImportHistory, scope: Scope) -> Self:
        """With the other's parts in place of those that are outside the scope."""

        def joined(own: Hashes, others: Hashes) -> Hashes:
            hidden = {name: one for name, one in others.items() if not scope.shows(name)}
            return scope.shown_metadata(own) | hidden

        tagged = self if scope.tag is None else other
        return replace(
            self,
            metadata=joined(self.metadata, other.metadata),
            exported=joined(self.exported, other.exported),
            fields=joined(self.fields, other.fields),
            tags=tagged.tags,
            more_tags=tagged.more_tags,
        )


def hashes_of(values: Mapping[str, Any]) -> Hashes:
    return {
        name: hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
        for name, value in values.items()
    }
