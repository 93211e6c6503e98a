"""The catalog's limits. Ids, tags and metadata are checked once, on their way in."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from bestfirst_proto.errors import LimitError, RequestError
from bestfirst_proto.limits import MAX_LABEL
from bestfirst_proto.options import composed

MAX_NAME = MAX_LABEL  # characters in an id, a tag or a view's name
MAX_VIEWS = 200  # of one object; a model numbers its views in one byte
MAX_TAGS = 64  # of one object
MAX_METADATA_BYTES = 64 * 1024  # as JSON; it travels with every match
MAX_METADATA_DEPTH = 16
MAX_SPREADSHEET_BYTES = 256 * 1024**2
MAX_JSON_FILE_BYTES = 4 * 1024**2  # the largest metadata, however widely it is indented

Metadata = dict[str, Any]

# Control characters, line breaks, direction overrides, and bytes of a name that were not UTF-8.
_NOT_TEXT = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_INTEGERS = range(-(2**63), 2**64)  # what msgpack can carry


def as_text(text: str) -> str:
    """`text` with nothing in it that a terminal would obey."""
    return _NOT_TEXT.sub("\ufffd", text)


def check_name(name: object, kind: str = "id") -> str:
    if not isinstance(name, str):
        raise RequestError(f"The {kind} {name!r} is not text: put it in quotes.")
    if len(name := composed(name)) > MAX_NAME:
        raise LimitError(
            f"The {kind} {name[:30]!r}... is longer than {MAX_NAME} characters: shorten it."
        )
    if not name or _NOT_TEXT.search(name):
        raise RequestError(f"The {kind} {name!r} is empty or not plain text: choose another.")
    return name


def check_tags(tags: Iterable[str]) -> tuple[str, ...]:
    checked = {check_name(tag, "tag") for tag in ([tags] if isinstance(tags, str) else tags)}
    if len(checked) > MAX_TAGS:
        raise LimitError(f"An object takes {MAX_TAGS} tags, not {len(checked)}: drop some.")
    return tuple(sorted(checked))


def check_metadata(metadata: object, owner: str) -> Metadata:
    """A copy of `metadata`, as it will come back from the catalog."""
    subject = f"The metadata of {owner}"
    if not isinstance(metadata, Mapping):
        raise RequestError(f'{subject} must be a JSON object, such as {{"title": "Vase"}}.')
    _check_values(dict(metadata), subject)
    try:
        text = json.dumps(dict(metadata), allow_nan=False, ensure_ascii=False).encode()
    except (TypeError, ValueError) as error:
        raise RequestError(f"{subject} cannot be written as JSON: {error}.") from None
    if len(text) > MAX_METADATA_BYTES:
        raise _too_large(subject)
    return dict(json.loads(text))


def _check_values(metadata: Metadata, subject: str) -> None:
    level: list[Any] = [metadata]
    for _ in range(MAX_METADATA_DEPTH + 1):
        inner: list[Any] = []
        for value in level:
            if isinstance(value, dict | list | tuple):
                inner.extend(value.values() if isinstance(value, dict) else value)
            elif type(value) is int and value not in _INTEGERS:
                raise LimitError(f"{subject} has a number of over 64 bits: put it in quotes.")
            if len(inner) > MAX_METADATA_BYTES:
                raise _too_large(subject)
        if not (level := inner):
            return
    raise LimitError(f"{subject} is nested over {MAX_METADATA_DEPTH} deep: flatten it.")


def _too_large(subject: str) -> LimitError:
    size = MAX_METADATA_BYTES // 1024
    return LimitError(f"{subject} is larger than {size} KB: link to long texts instead.")


def parse_json(text: str | bytes, name: str) -> Any:
    try:
        return json.loads(text)
    except RecursionError:
        raise LimitError(f"{name} is nested too deeply: flatten it.") from None
    except UnicodeError:
        raise RequestError(f"{name} is not UTF-8 text: save it as UTF-8.") from None
    except ValueError as error:
        raise RequestError(f"{name} is not valid JSON: {error}.") from None
