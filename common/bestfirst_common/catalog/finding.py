"""Finding objects by any part of their id or metadata, whatever the case or accents.

Each object has one row of folded text, which a query scans. An index of trigrams would need an
extension in each database, and could not find one or two letters.
"""

import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, func, or_, select

from bestfirst_common.catalog.checks import as_text
from bestfirst_common.catalog.schema import objects, tags, texts
from bestfirst_proto.errors import LimitError
from bestfirst_proto.options import composed
from bestfirst_proto.scope import TITLE, WHOLE, Scope

MAX_WORDS = 16
MAX_CHARACTERS = 400

_ROWS_AT_ONCE = 1000
_MARK_LENGTH = 10  # 40 bits, so that no two names get one by chance
# Accents, and the vowel points of Hebrew and Arabic. The marks of other scripts are letters.
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u065f\u00ad]")
_SPACES = re.compile(r"[\s\0-\x1f\ud800-\udfff]+")
# Letters that Unicode does not decompose, and how people type them on a plain keyboard.
_PLAIN = str.maketrans(
    dict(zip("øłđðħ\u0131\u2018\u2019\u201c\u201d\u2010–—", "olddhi''\"\"---", strict=True))
    | {"æ": "ae", "œ": "oe", "þ": "th"}
)


def fold(text: str) -> str:
    if not text.isascii():
        text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold()).translate(_PLAIN)
    return _SPACES.sub(" ", text.lower())


def text_of(id: str, metadata: Mapping[str, Any]) -> str:
    """The id and the values, but not the fields' names, which every object shares.

    Each field's values stand between two of its marks, so that a key which may see only some fields
    finds only by those. It could otherwise spell out a private value.
    """
    values = defaultdict(list, {_mark(TITLE): [id]})
    for name, value in metadata.items():
        values[_mark(name)] += _values(value)
    return " ".join(f"{mark} {fold(' '.join(some))} {mark}" for mark, some in values.items())


@lru_cache(1024)
def _mark(field: str) -> str:
    """A hash of the name, in control characters, which no folded text has."""
    digest = hashlib.sha256(ascii(composed(field).casefold()).encode()).hexdigest()
    return "".join(chr(0x10 + int(digit, 16)) for digit in digest[:_MARK_LENGTH])


@dataclass(frozen=True)
class Filter:
    """The objects of a scope that have a tag, and in whose text are all the words to find."""

    scope: Scope = WHOLE
    tag: str | None = None
    find: str | None = None

    def ids(self, connection: Connection, after: str | None, limit: int | None) -> Sequence[str]:
        """In order."""
        query = self._query()
        id = query.selected_columns[0]
        query = query.where(id > as_text(after or "")).order_by(id)
        return connection.scalars(query.limit(limit)).all()

    def count(self, connection: Connection) -> int:
        counted = select(func.count()).select_from(self._query().subquery())
        return connection.execute(counted).scalar_one()

    @cached_property
    def _words(self) -> list[str]:
        typed = self.find or ""
        if len(typed) > MAX_CHARACTERS or len(words := fold(typed).split()) > MAX_WORDS:
            raise LimitError(f"Give at most {MAX_WORDS} words or {MAX_CHARACTERS} letters to find.")
        return words

    def _query(self) -> Select[str]:
        tag = self.scope.narrowed(self.tag)
        has_tag = tags.c.tag == as_text(composed(str(tag)))
        if not self._words:
            return select(objects.c.id) if tag is None else select(tags.c.object).where(has_tag)
        query = select(texts.c.object).where(*map(self._has, self._words))
        return query if tag is None else query.where(has_tag, tags.c.object == texts.c.object)

    def _has(self, word: str) -> ColumnElement[bool]:
        plain = re.sub("[%_/]", r"/\g<0>", word)
        if self.scope.fields is None:
            return texts.c.text.like(f"%{plain}%", "/")
        marks = map(_mark, (TITLE, *self.scope.fields))
        return or_(*(texts.c.text.like(f"%{mark}%{plain}%{mark}%", "/") for mark in marks))


def write_all_texts(connection: Connection) -> None:
    """For a catalog that has none yet."""
    listed = select(objects.c.id, objects.c.metadata)
    listed, after = listed.order_by(objects.c.id).limit(_ROWS_AT_ONCE), ""
    while rows := connection.execute(listed.where(objects.c.id > after)).all():
        connection.execute(texts.insert(), [{"object": r.id, "text": text_of(*r)} for r in rows])
        after = rows[-1].id


def _values(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping | list):
        for inner in value.values() if isinstance(value, Mapping) else value:
            yield from _values(inner)
    elif value is not None:
        yield str(value)
