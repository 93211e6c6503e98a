"""The two JSON files that may lie beside an object's photos."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, ValidationError

from bestfirst_common.catalog.checks import MAX_JSON_FILE_BYTES, MAX_NAME, as_text, parse_json
from bestfirst_common.catalog.entries import Exported, View
from bestfirst_common.features.view import Detail
from bestfirst_proto.errors import LimitError, RequestError
from bestfirst_proto.limits import MAX_SIDE

METADATA_FILE = "metadata.json"
MANIFEST_FILE = "bestfirst.json"

_Side = Annotated[int, Field(ge=1, le=MAX_SIDE)]
_Digest = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class ExportedFile(BaseModel):
    name: Annotated[str, Field(min_length=1, max_length=2 * MAX_NAME)]
    digest: _Digest
    size: tuple[_Side, _Side]
    focal: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None
    detail: Detail
    jpeg_digest: _Digest

    @classmethod
    def of(cls, exported: Exported) -> Self:
        return cls(**asdict(exported.view), jpeg_digest=exported.jpeg_digest)

    def exported(self) -> Exported:
        view = View(as_text(self.name), self.digest, self.size, self.focal, self.detail)
        return Exported(view, self.jpeg_digest)


class Manifest(BaseModel):
    """What an export records because file names and shrunk photos cannot."""

    id: str
    tags: list[str] = []
    files: dict[str, ExportedFile] = {}
    """By file name, in the order of the views."""


def read_manifest(folder: Path) -> Manifest | None:
    path = folder / MANIFEST_FILE
    if (content := read_json(path)) is None:
        return None
    try:
        return Manifest.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise RequestError(
            f"{path} is damaged at {where!r} ({first['msg']}): export again."
        ) from None


def read_json(path: Path) -> Any:
    """None if there is no such file."""
    try:
        if path.stat().st_size > MAX_JSON_FILE_BYTES:
            raise LimitError(f"{path} is larger than {MAX_JSON_FILE_BYTES >> 20} MB: shorten it.")
        return parse_json(path.read_bytes(), str(path))
    except FileNotFoundError:
        return None
    except OSError as error:
        raise RequestError(f"Cannot read {path}: {error.strerror}.") from None


def write_json(path: Path, content: Any) -> None:
    path.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", "utf-8")
