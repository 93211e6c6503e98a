"""The part of a catalog that a caller is limited to."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import Any

from bestfirst_proto.errors import AccessError, RequestError
from bestfirst_proto.options import composed

TITLE = "title"
"""The one field that everybody sees."""


@dataclass(frozen=True)
class Scope:
    tag: str | None = None
    """Only the objects with this tag exist, and they have no other."""
    fields: tuple[str, ...] | None = None
    """Their metadata has only the title and these fields, in any case. None for all."""

    def narrowed(self, tag: str | None) -> str | None:
        """The tag to search or list by, for a caller who asks for `tag`."""
        if self.tag is None:
            return tag
        if tag and composed(tag) != self.tag:
            raise AccessError(f"This key is limited to the tag {self.tag!r}; ask for no other.")
        return self.tag

    def covers(self, tags: Iterable[str]) -> bool:
        """Whether an object with these tags is in it."""
        return self.tag is None or self.tag in tags

    def shows(self, field: str) -> bool:
        return self.fields is None or _folded(field) in self._shown

    def shown_metadata(self, metadata: Mapping[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in metadata.items() if self.shows(name)}

    @cached_property
    def _shown(self) -> frozenset[str]:
        return frozenset(_folded(name) for name in (TITLE, *(self.fields or ())))


WHOLE = Scope()


def unknown_tag(tag: str, known: Iterable[str]) -> RequestError:
    """The error for a tag that no object has. It may name one of the `known` tags."""
    by_folded = {_folded(one): one for one in sorted(known)}
    advice = "check its spelling and its capitals"
    if nearest := get_close_matches(_folded(tag), by_folded, n=1):
        advice = f"the nearest is {by_folded[nearest[0]]!r}"
    return RequestError(f"No object has the tag {tag!r}; {advice}.")


def _folded(name: str) -> str:
    return composed(name).casefold()
